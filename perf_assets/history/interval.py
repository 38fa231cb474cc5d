"""The gate's rule: a prediction interval for the next run, from the moving range of the runs before it.

It is the individuals chart of statistical process control, with medians for means and Student's t for three sigmas.
Plain lists, because on thirty values they are several times as fast as numpy.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import median

from scipy.special import stdtrit

from perf_assets.benchmarks.model import Better

BASELINE_RUNS = 3
NOISE_RUNS = 30
LEAST_STEPS = 2
"""From one run to the next. With fewer, nothing shows the noise."""
FEW_RUNS = 5
LEAST_REVISIONS = 8
"""That show the noise between revisions. Among fewer, true shifts would pass for it."""
FALSE_ALARM_RATE = 0.03
"""Of a whole suite, shared among its metrics, and among ten if it has fewer."""
# Few runs make t huge. A move of this size, and of this many times the noise, counts whatever t is.
LARGE_CHANGE, LARGE_Z = 0.25, 5


@dataclass(frozen=True)
class Interval:
    baseline: float
    low: float
    high: float

    def side(self, value: float) -> int:
        """1 above the interval, -1 below it, else 0."""
        return (value > self.high) - (value < self.low)

    def around(self, value: float) -> "Interval":
        """An interval as wide as this one, with `value` as its baseline."""
        if self.low > 0 < value:
            return Interval(value, self.low / self.baseline * value, self.high / self.baseline * value)
        return Interval(value, self.low - self.baseline + value, self.high - self.baseline + value)


def predict(
    past: Sequence[float],
    better: Better | None,
    metrics: int,
    min_change: float,
    *,
    level_runs: int = BASELINE_RUNS,
    repeats: Sequence[float] = (),
    revision_levels: Sequence[float] = (),
) -> Interval | None:
    """Where the next run of unchanged code will lie; None if there are too few runs to say.

    `metrics` is the size of the suite. Only the last `level_runs` of `past` may make the baseline. `repeats` are the
    runs to be judged, whose differences show the noise where `past` is too short to. `revision_levels` are the medians
    of the revisions in `past`, if some were run more than once.
    """
    past = past[-NOISE_RUNS:]
    groups = [past] if len(past) > LEAST_STEPS else [past, repeats[-NOISE_RUNS:]]
    steps = sum(len(group) - 1 for group in groups if group)
    if not past or steps < LEAST_STEPS:
        return None
    revision_levels = revision_levels[-NOISE_RUNS:]
    # Noise in timings grows with their size, so it is measured in ratios wherever it can be.
    in_ratios = min(min(group, default=1) for group in (*groups, revision_levels)) > 0
    noise = _noise(groups, in_ratios=in_ratios)
    # A revision's runs share a build and often a machine, so they can agree more closely than revisions do.
    if len(revision_levels) >= LEAST_REVISIONS and (between := _noise([revision_levels], in_ratios=in_ratios)) > noise:
        noise, steps = between, len(revision_levels) - 1

    level = past[-min(level_runs, BASELINE_RUNS) :]
    baseline = median(level)
    # The baseline is uncertain too: a median of three has 0.45 of one run's variance.
    error = noise * math.sqrt(2 if len(level) == 1 else 1.45)
    least, large = (math.log1p(size) if in_ratios else size * abs(baseline) for size in (min_change, LARGE_CHANGE))
    margin = max(least, min(_t_quantile(steps, metrics) * error, max(large, LARGE_Z * error)))
    if in_ratios:
        factor = math.exp(min(margin, 100))
        interval = Interval(baseline, baseline / factor, baseline * factor)
    else:
        interval = Interval(baseline, baseline - margin, baseline + margin)
    # Noise seldom makes a run much faster, so an improvement is the baseline at once.
    has_improved = better and interval.side(past[-1]) == (-1 if better == "lower" else 1)
    return interval.around(past[-1]) if has_improved else interval


def _noise(groups: Sequence[Sequence[float]], *, in_ratios: bool) -> float:
    """One run's standard deviation, from the differences between runs one and two apart, which show drift too."""
    ranges: list[float] = []
    deviations: list[float] = []
    for group in groups:
        levels = list(map(math.log, group)) if in_ratios else group
        if 2 < len(levels) <= FEW_RUNS:
            deviations += [abs(level - median(levels)) for level in levels]
        for lag in (1, 2):
            ranges += [abs(new - old) for old, new in zip(levels, levels[lag:], strict=False)]
    ranges.sort()
    # Winsorised, so that neither a spike nor a shift widens the interval. Rounded values often have a median of zero.
    cap = 3 * (ranges[(len(ranges) - 1) // 2] or ranges[3 * (len(ranges) - 1) // 4])
    if deviations:
        # Among so few runs one spike is part of most ranges, but it does not move their median deviation.
        cap = min(cap, 10 * median(deviations))
    # For normal noise, this factor turns the capped mean into the standard deviation.
    return 0.905 * sum(size if size < cap else cap for size in ranges) / len(ranges)


@cache
def _t_quantile(steps: int, metrics: int) -> float:
    """With Bonferroni's correction. Neighbouring ranges share a run, so each is worth 0.6 of a degree of freedom."""
    return -float(stdtrit(0.6 * steps, FALSE_ALARM_RATE / max(metrics, 10)))
