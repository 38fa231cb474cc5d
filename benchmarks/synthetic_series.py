"""Synthetic benchmark histories with known steps, and the scoring of detectors on them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

NOISE_KINDS = ("log-normal", "spikes", "autocorrelated", "two modes")
LENGTHS = (20, 50, 100, 300, 1000)
SHORT_LENGTHS = (20, 30, 50, 100, 200, 300)
HIT_WITHIN = 5


class Case(NamedTuple):
    values: np.ndarray
    steps: list[int]


def noise(rng: np.random.Generator, size: int, kind: str, width: float | None = None) -> np.ndarray:
    """On a log scale; by default 1 to 5 % wide."""
    width = width or rng.uniform(0.01, 0.05)
    draws = rng.normal(size=size)
    if kind == "spikes":
        draws += (rng.random(size) < 0.03) * rng.uniform(4, 12, size)
    elif kind == "autocorrelated":
        rho = rng.uniform(0.3, 0.7)
        for point in range(1, size):
            draws[point] = rho * draws[point - 1] + np.sqrt(1 - rho**2) * draws[point]
    elif kind == "two modes":
        draws += (rng.random(size) < rng.uniform(0.2, 0.5)) * 3
    return width * draws


def with_steps(rng: np.random.Generator, values: np.ndarray, count: int) -> Case:
    """Adds steps of 3 to 30 %, up or down, at least five points from each other and from the ends."""
    steps: list[int] = []
    for point in rng.permutation(np.arange(5, len(values) - 4)).tolist():
        if len(steps) < count and all(abs(point - other) >= 5 for other in steps):
            steps.append(point)
    values = values.copy()
    for point in steps:
        values[point:] *= (1 + rng.uniform(0.03, 0.30)) ** rng.choice([-1, 1])
    return Case(values, sorted(steps))


def mixed_cases(rng: np.random.Generator, count: int) -> list[Case]:
    """Half are flat; the others have one to three steps."""
    cases = []
    for number in range(count):
        values = 100 * np.exp(noise(rng, rng.choice(LENGTHS), NOISE_KINDS[number // 2 % 4]))
        cases.append(with_steps(rng, values, number % 2 * rng.integers(1, 4)))
    return cases


def short_and_spiky_cases(rng: np.random.Generator, count: int) -> list[Case]:
    """As `mixed_cases`, but of 20 to 300 points, and with spikes of 15 to 100 % in 4 % of a spiky series."""
    cases = []
    for number in range(count):
        kind, size = NOISE_KINDS[number // 2 % 4], rng.choice(SHORT_LENGTHS)
        levels = noise(rng, size, "log-normal" if kind == "spikes" else kind)
        if kind == "spikes":
            levels += (rng.random(size) < 0.04) * np.log1p(rng.uniform(0.15, 1, size))
        cases.append(with_steps(rng, 100 * np.exp(levels), number % 2 * rng.integers(1, 4)))
    return cases


def delay_cases(rng: np.random.Generator, count: int) -> list[Case]:
    """Fifty points, a step of 10 %, and thirty more."""
    step = np.repeat([1, 1.1], [50, 30])
    return [Case(100 * step * np.exp(noise(rng, 80, NOISE_KINDS[number % 4])), [50]) for number in range(count)]


def hits(steps: Sequence[int], found: Sequence[int]) -> int:
    """Each alarm counts for one step at most."""
    unused = sorted(found)
    for step in steps:
        near = [point for point in unused if abs(point - step) <= HIT_WITHIN]
        if near:
            unused.remove(near[0])
    return len(found) - len(unused)


def f1(results: Iterable[tuple[Sequence[int], Sequence[int]]]) -> float:
    """From each case's true steps and alarms."""
    pairs = list(results)
    return 2 * sum(hits(*pair) for pair in pairs) / sum(len(steps) + len(found) for steps, found in pairs)
