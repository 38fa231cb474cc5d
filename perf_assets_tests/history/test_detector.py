import numpy as np
import pytest

from perf_assets.history.detector import find_shifts
from perf_assets_tests.history.builders import noisy

pytestmark = pytest.mark.filterwarnings("error")


def points(values):
    return [shift.point for shift in find_shifts(np.array(values, dtype=float))]


def test_a_step_has_its_place_size_and_confidence():
    [shift] = find_shifts(noisy((100, 40), (120, 20)))
    assert (shift.point, shift.before, shift.after) == (40, pytest.approx(100, rel=0.02), pytest.approx(120, rel=0.02))
    assert shift.p_value < 1e-6


@pytest.mark.parametrize("spike", [[0], [1], [25], [25, 26], [48, 49], [49]])
def test_a_spike_is_no_change_wherever_it_falls(spike):
    values = noisy((100, 50))
    values[spike] *= 10
    assert points(values) == []


def test_a_huge_step_does_not_hide_a_small_one_after_it():
    assert points(noisy((1, 30), (100, 30), (110, 30), noise=0.01)) == [30, 60]


def test_a_level_that_comes_and_goes_in_a_long_series_is_found():
    assert points(noisy((100, 500), (125, 8), (100, 500))) == [500, 508]


def test_a_clear_step_shows_in_ten_runs():
    assert points(noisy((100, 5), (150, 5))) == [5]


def test_a_step_shows_three_runs_after_it():
    assert points(noisy((100, 40), (130, 3))) == [40]


def test_a_certain_but_tiny_step_is_not_reported():
    assert points(noisy((100, 50), (101, 50), noise=0.0005)) == []


def test_a_slow_climb_is_reported():
    shifts = find_shifts(noisy((100, 200)) * np.linspace(1, 1.3, 200))
    assert shifts
    assert all(shift.after > shift.before for shift in shifts)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([], []),
        ([1, 2], []),
        ([5] * 30, []),
        ([0] * 30, []),
        ([5] * 15 + [6] * 15, [15]),
        ([0] * 15 + [3] * 15, [15]),
        ([-4] * 15 + [4] * 15, [15]),
        ([1e-300] * 15 + [1e300] * 15, [15]),
        ([0] * 20 + [1] + [0] * 20, []),
    ],
)
def test_series_without_noise(values, expected):
    assert points(values) == expected


def drifting(rng, size):
    draws = rng.normal(size=size)
    for point in range(1, size):
        draws[point] += 0.6 * draws[point - 1]
    return draws


@pytest.mark.parametrize(
    "noise",
    [
        lambda rng, size: rng.normal(size=size),
        lambda rng, size: rng.standard_t(2, size=size),
        lambda rng, size: rng.normal(size=size) + 10 * (rng.random(size) < 0.3),
        lambda rng, size: rng.poisson(0.1, size) * 10.0,
        drifting,
    ],
    ids=["normal", "heavy tails", "two modes", "mostly ties", "autocorrelated"],
)
@pytest.mark.slow
def test_flat_series_rarely_alarm(noise):
    rng = np.random.default_rng(7)
    alarms = sum(len(points(np.exp(0.03 * noise(rng, 400)))) for _ in range(250))
    assert alarms <= 5  # 0.05 per 1,000 points


def test_steps_of_five_deviations_are_found_on_the_spot():
    found = [points(noisy((100, 30), (110, 30), seed=seed)) for seed in range(100)]
    assert sum(each == [30] for each in found) >= 95
