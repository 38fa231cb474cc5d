"""The gate's test of one series: its newest runs against the level that held before them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from perf_assets.history.noise import as_levels, median, pooled_noise, residuals, spread, stretches
from perf_assets.history.series import Series, Values, Verdict

LEAST_HISTORY = 5
"""The runs that make a baseline. So also how long a regression fails the gate if nobody accepts it."""
BASELINE_RUNS = 30
NOISE_RUNS = 100


@dataclass(frozen=True)
class Excursion:
    """A distance from a series' level."""

    size: float = 0
    """On a log scale."""
    spreads: float = 0


@dataclass(frozen=True)
class Finding:
    series: Series
    since: int
    """The first point at the level that is judged."""
    baseline: float
    newest: float
    p_value: float = 1
    """One-sided, for this test alone."""
    excursion: Excursion = Excursion()
    worst_past: Excursion = Excursion()
    """The farthest that an earlier run strayed the bad way."""

    @property
    def verdict(self) -> Verdict:
        return self.series.verdict(self.baseline, self.newest)


def examine(series: Series, start: int, cuts: list[int], accepted: set[int]) -> Iterator[Finding]:
    """Tests the revision that begins at `start`; and where that is run night after night, also its newest run."""
    last = len(series.values) - 1
    if start >= LEAST_HISTORY:
        yield _test(series, start, cuts, accepted)
    if last >= LEAST_HISTORY and (start < LEAST_HISTORY or last - start >= LEAST_HISTORY):
        yield _test(series, last, cuts, accepted)


def _test(series: Series, start: int, cuts: list[int], accepted: set[int]) -> Finding:
    values = series.values
    recent = max(start, len(values) - LEAST_HISTORY)
    newest = median(values[recent:])
    if max(accepted, default=-1) >= start:
        return Finding(series, start, newest, newest)
    cuts = sorted(cut for cut in {*cuts, *accepted} if cut < start)
    since = _onset(series, start, newest, cuts, max(accepted, default=-1))
    cuts = [cut for cut in cuts if cut < since]
    level_start, first = max([*cuts[-1:], since - BASELINE_RUNS, 0]), max(since - NOISE_RUNS, 0)

    levels = as_levels(values[first:])
    past, past_cuts = levels[: since - first], [cut - first for cut in cuts if cut > first]
    difference = median(levels[recent - first :]) - median(past[level_start - first :])
    deviations, noise = residuals(past, past_cuts), pooled_noise(stretches(past, past_cuts))
    if np.count_nonzero(np.sign(difference) * deviations >= abs(difference)) >= 2 * (len(values) - recent):
        p_value = 1.0  # The series has strayed this far more than once, and has come back.
    elif error := noise.error(since - level_start, 1):
        # Runs of one revision share a build and often a machine, so more of them count as no more evidence.
        p_value = float(stdtr(noise.degrees_of_freedom, -abs(difference) / error))
    else:
        p_value = 0.0 if noise.degrees_of_freedom else 1.0
    worst = float((-deviations if series.better == "higher" else deviations).max())
    excursions = (_excursion(size, deviations) for size in (abs(difference), worst))
    return Finding(series, since, median(values[level_start:since]), newest, p_value, *excursions)


def _onset(series: Series, start: int, newest: float, cuts: list[int], last_accepted: int) -> int:
    """Where the newest level began. A regression does not become the baseline until it has lasted, or is accepted."""
    values, since = series.values, start
    earliest = max(start - LEAST_HISTORY + 1, LEAST_HISTORY, last_accepted + 1)
    if cuts and cuts[-1] >= earliest:
        old, new = map(median, stretches(values[:start], cuts)[-2:])
        if series.verdict(old, new) == "regression":
            *cuts, since = cuts
    level_start = max([*cuts[-1:], since - BASELINE_RUNS, 0])
    level = median(values[level_start:since])
    while since > max(earliest, level_start + 1) and abs(values[since - 1] - newest) < abs(values[since - 1] - level):
        since -= 1
    return since


def _excursion(size: float, deviations: Values) -> Excursion:
    return Excursion(size, size / width if (width := spread(deviations)) else np.inf)
