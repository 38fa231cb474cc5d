"""How much a series varies from run to run, whatever its steps and spikes."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from perf_assets.history.series import Values

SMALLEST_SHIFT = 0.02


class Noise(NamedTuple):
    deviation: float
    degrees_of_freedom: int

    def error(self, *counts: float) -> float:
        """The standard error of the difference between medians of so many runs."""
        return self.deviation * math.sqrt(sum((math.pi / 2 if count > 2 else 1) / count for count in counts))


def as_levels(values: Values) -> Values:
    """Logarithms where possible, since noise in timings grows with their size."""
    return np.log(values) if values.min() > 0 else values / (np.abs(values).max() or 1)


def is_material(before: float, after: float) -> bool:
    return abs(after - before) > SMALLEST_SHIFT * abs(before)


def median(values: Values) -> float:
    """A fraction of the cost of numpy's, which matters over thousands of short stretches."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] / 2 + ordered[(len(values) - 1) // 2] / 2)


def spread(deviations: Values) -> float:
    """A standard deviation that spikes do not inflate. Zero only if nothing deviates."""
    sizes = np.abs(deviations)
    return 1.4826 * median(sizes) or float(sizes.mean())


def stretches(values: Values, cuts: Sequence[int]) -> list[Values]:
    return [values[start:end] for start, end in pairwise([0, *cuts, len(values)]) if start < end]


def residuals(levels: Values, cuts: Sequence[int]) -> Values:
    """Each point's distance from the median of its own stretch."""
    return np.concatenate([stretch - median(stretch) for stretch in stretches(levels, cuts)])


def pooled_noise(groups: Sequence[Values]) -> Noise:
    """The noise within groups of runs that each lie at one level."""
    freedom = sum(len(group) - 1 for group in groups)
    if not freedom:
        return Noise(0, 0)
    deviations = np.concatenate([group - median(group) for group in groups if len(group) > 1])
    # One wild run must not blind the gate. Few runs say little of what is wild, so they are trimmed less.
    limit = (4 + 200 / freedom**1.5) * spread(deviations)
    return Noise(math.sqrt(float(np.square(np.clip(deviations, -limit, limit)).sum()) / freedom), freedom)
