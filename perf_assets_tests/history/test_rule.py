"""The gate's rule, on synthetic values."""

import numpy as np
import pytest

from perf_assets.history.gate import judge
from perf_assets.history.summary import summarise
from perf_assets_tests.history.builders import found, in_memory, noisy

pytestmark = pytest.mark.filterwarnings("error")


def gate_for(*args, **kwargs):
    return judge(in_memory(*args, **kwargs))


def suite_of_100(seed):
    return noisy((100, 3000), seed=seed).reshape(100, 30)


def test_thirty_percent_in_the_newest_of_thirty_runs_always_fails():
    for seed in range(20):
        values = suite_of_100(seed)
        values[7, -1] *= 1.3
        assert ("m007", "r29") in found(gate_for(values))


@pytest.mark.slow
def test_unchanged_suites_of_a_hundred_metrics_pass():
    assert sum(gate_for(suite_of_100(seed)).outcome == "passed" for seed in range(200)) >= 190


def test_the_more_metrics_a_suite_has_the_more_a_regression_must_stand_out():
    values = np.tile([98.0, 100, 102], (100, 10))
    values[0, -1] = 111.5
    assert (gate_for(values[:1]).outcome, gate_for(values).outcome) == ("regressed", "passed")


@pytest.mark.parametrize(
    ("levels", "since"),
    [
        pytest.param([(100, 29), (70, 1)], None, id="an improvement passes"),
        pytest.param([(100, 28), (130, 1), (100, 1)], None, id="a recovery passes"),
        pytest.param([(100, 28), (130, 2)], "r28", id="a regression fails the next commit too"),
        pytest.param([(100, 27), (130, 3)], None, id="and then later commits are judged against its level"),
        pytest.param([(100, 28), (130, 1), (200, 1)], "r29", id="a further regression is the newer commit's"),
        pytest.param([(10, 15), (100, 14), (130, 1)], "r29", id="an old step does not widen the interval"),
        pytest.param([(100, 15), (70, 14), (100, 1)], "r29", id="losing an improvement fails"),
        pytest.param([(100, 28), (50, 1), (75, 1)], "r29", id="also right after it"),
        pytest.param([(100, 27), (50, 2), (75, 1)], "r29", id="and one commit later"),
        pytest.param([(100, 10), (5000, 1), (100, 18), (130, 1)], "r29", id="one wild run does not blind it"),
        pytest.param([(100, 5), (150, 1), (100, 10), (150, 1), (100, 12), (130, 1)], "r29", id="spikes excuse nothing"),
        pytest.param([(100, 3), (140, 1)], "r3", id="a large move shows after three runs"),
        pytest.param([(200, 1), (100, 2), (200, 1)], "r3", id="also if the first of them was slow"),
        pytest.param([(100, 2), (300, 1), (100, 2), (200, 1)], "r5", id="or one in the midst of five"),
    ],
)
def test_what_fails_the_gate(levels, since):
    assert found(gate_for([noisy(*levels)])) == ([("m000", since)] if since else [])


def test_a_regression_of_one_run_says_to_run_it_again():
    assert "run it again" in summarise(gate_for([noisy((100, 29), (130, 1))]))
    assert "run it again" not in summarise(gate_for([noisy((100, 28), (130, 2))]))


def test_a_metric_too_noisy_to_show_a_doubling_is_named():
    assert "even a doubling: m001\n" in summarise(gate_for([noisy((100, 30)), noisy((100, 30), noise=0.5)]))


def test_a_suite_that_is_too_noisy_does_not_pass_unless_the_user_allows_as_much():
    assert gate_for([[1000, 500, 100, 900]]).outcome == "not judged"
    assert gate_for([noisy((100, 29), (220, 1))], min_change=1.5).outcome == "passed"


def test_counts_that_tick_now_and_then_do_not_excuse_a_timing():
    counts = np.zeros((4, 30))
    counts[[0, 0, 1, 1, 2, 2, 3, 3], [2, 9, 4, 15, 6, 20, 11, 25]] += 1
    assert found(gate_for([noisy((100, 29), (130, 1)), *counts])) == [("m000", "r29")]


@pytest.mark.parametrize(
    ("runs", "outcome", "with_confirmation"),
    [
        ([130], "regressed", "passed"),
        ([130, 100], "passed", "passed"),
        ([100, 130], "regressed", "passed"),
        ([130, 130], "regressed", "regressed"),
        ([130, 130, 100], "regressed", "regressed"),
        ([130, 100, 130], "regressed", "regressed"),
        ([100, 100, 130], "regressed", "passed"),
        ([100, 100, 100, 130, 130], "regressed", "regressed"),
        ([70, 70, 70, 70, 100], "regressed", "passed"),
        ([130] * 10, "regressed", "regressed"),
    ],
)
def test_repeated_runs_of_a_revision(runs, outcome, with_confirmation):
    values, revisions = [[*noisy((100, 20)), *runs]], [*map(str, range(20)), *["new"] * len(runs)]
    assert gate_for(values, revisions).outcome == outcome
    assert gate_for(values, revisions, confirm=True).outcome == with_confirmation


@pytest.mark.parametrize(("old", "new"), [(3, 3), (2, 2), (1, 3), (3, 1), (2, 4)])
def test_a_few_runs_against_a_few(old, new):
    revisions = ["v1"] * old + ["v2"] * new
    assert found(gate_for([noisy((100, old), (1300, new))], revisions)) == [("m000", "v2")]
    assert gate_for([noisy((100, old + new))], revisions).outcome == "passed"


def test_a_metric_that_is_constant_within_each_revision_hides_nothing():
    revisions = [f"r{run // 3}" for run in range(36)]
    size = np.repeat(1000.0 + 7 * np.arange(12), 3)
    assert found(gate_for([size, noisy((100, 33), (200, 3))], revisions)) == [("m001", "r11")]


@pytest.mark.parametrize(("newest", "outcome"), [(250, "passed"), (260, "passed"), (265, "regressed"), (0, "passed")])
def test_a_constant_series(newest, outcome):
    assert gate_for([[250] * 29 + [newest]]).outcome == outcome


@pytest.mark.parametrize(("min_change", "outcome"), [(0.01, "regressed"), (0.1, "passed")])
def test_the_smallest_change_can_be_chosen(min_change, outcome):
    assert gate_for([[250] * 29 + [258]], min_change=min_change).outcome == outcome


def test_a_throughput_that_falls_to_zero_or_errors_that_rise_from_it_fail():
    assert gate_for([[*noisy((100, 20)), 0]], better="higher").outcome == "regressed"
    assert "| from zero |" in summarise(gate_for([[0] * 20 + [3]]))


@pytest.mark.parametrize(("newest", "outcome"), [(108, "passed"), (130, "regressed")])
def test_where_revisions_differ_more_than_their_runs_that_is_the_noise(newest, outcome):
    levels = [100, 104, 98, 103, 97, 102, 96, 101, 105, 99, newest]
    values = noisy(*((level, 8) for level in levels), noise=0.003)
    assert gate_for([values], [f"r{run // 8}" for run in range(88)]).outcome == outcome


def test_nightly_runs_of_one_revision_are_judged_against_each_other():
    summary = summarise(gate_for([noisy((100, 12), (130, 1))], ["2.61"] * 13))
    assert summary.startswith("## 1 regression in 1 metric: 2.61 against its earlier runs\n")
