"""B against A for one metric, with an interval that stays valid however often it is looked at."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal

from perf_assets.benchmarks.model import Better

Verdict = Literal["regression", "change", "improvement", "undecided", "within tolerance"]
SHOWN_FIRST: tuple[Verdict, ...] = ("regression", "change", "improvement", "undecided", "within tolerance")

FALSE_ALARMS = 0.05
# Any value gives a valid interval. This one makes it narrowest over the first ten or twenty pairs.
PRIOR_PRECISION = 0.25


@dataclass(frozen=True)
class Judged:
    name: str
    verdict: Verdict
    ratio: float | None
    low: float | None
    high: float | None
    a: float
    b: float
    unit: str | None
    pairs: int


def radius(differences: Sequence[float], alpha: float) -> float:
    """Half the width of a confidence sequence for the mean; infinite for the first few values.

    The chance that it ever misses the true mean of normal values is at most `alpha`. It inverts the t-test martingale
    with a Gaussian mixture (Lai 1976; Wang and Ramdas, "Anytime-valid t-tests and confidence sequences").
    """
    size = len(differences)
    weight = size + PRIOR_PRECISION
    level = (alpha**2 * PRIOR_PRECISION / weight) ** (1 / size)
    if weight * level <= PRIOR_PRECISION:
        return math.inf
    mean = statistics.fmean(differences)
    variance = statistics.fmean((difference - mean) ** 2 for difference in differences)
    return math.sqrt(variance * weight * (1 - level) / (weight * level - PRIOR_PRECISION))


def least_pairs(metrics: int) -> int:
    """How many pairs the first interval needs."""
    return next(pairs for pairs in count(2) if radius([0] * pairs, FALSE_ALARMS / metrics) < math.inf)


def judge(
    name: str,
    unit: str | None,
    better: Better | None,
    pairs: Sequence[tuple[float, float]],
    *,
    metrics: int,
    tolerance: float,
) -> Judged:
    """Judges the ratios within `pairs`. The chance of a false alarm is shared among all `metrics` (Bonferroni)."""
    as_ratios = min(map(min, pairs)) > 0
    # Zero has no logarithm, so a metric such as the error rate is judged by its differences.
    level = math.log if as_ratios else float
    differences = [level(b) - level(a) for a, b in pairs]
    change, margin = statistics.fmean(differences), radius(differences, FALSE_ALARMS / metrics)
    average = statistics.geometric_mean if as_ratios else statistics.fmean
    a, b = (average(side) for side in zip(*pairs, strict=True))
    tolerated = math.log1p(tolerance) if as_ratios else tolerance * abs(a)

    verdict: Verdict = "undecided"
    if abs(change) + margin <= tolerated:
        verdict = "within tolerance"
    elif abs(change) > max(margin, tolerated):
        verdict = "regression" if (change > 0) == (better == "lower") else "improvement"
        verdict = verdict if better else "change"

    def as_ratio(difference: float) -> float | None:
        if math.isinf(difference) or a <= 0:
            return None
        return math.exp(min(difference, 50)) if as_ratios else max(0, 1 + difference / a)

    ratio, low, high = map(as_ratio, (change, change - margin, change + margin))
    return Judged(name, verdict, ratio, low, high, a, b, unit, len(pairs))
