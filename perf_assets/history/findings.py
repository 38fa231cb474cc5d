"""The gate's test of one series: its newest runs against the level that held before them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
from scipy.special import stdtr

from perf_assets.history.noise import Noise, as_levels, median, pooled_noise, residuals, spread, stretches
from perf_assets.history.series import Series, Values, Verdict, relative_change
from perf_assets.history.wording import percentage

LEAST_HISTORY = 5
"""The runs that make a baseline. So also how long a regression fails the gate if nobody accepts it."""
BASELINE_RUNS = 30
NOISE_RUNS = 100
LEAST_REVISIONS, MOST_REVISIONS = 8, 30
"""That show the noise between revisions. Among fewer, true steps would pass for it."""


@dataclass(frozen=True, eq=False)
class Finding:
    series: Series
    since: int
    """The first point at the level that is judged."""
    baseline: float
    newest: float
    distance: float = 0
    """From the baseline to the newest level. Like the three below, on a log scale."""
    strays: Values = field(default_factory=lambda: np.empty(0))
    """The distance of each run at the newest level."""
    past: Values = field(default_factory=lambda: np.empty(0))
    """The distance of each run just before `since` from its own level."""
    noise: Noise = field(default=Noise(0, 0))
    baseline_runs: int = 0
    counts_revisions: bool = False
    """`noise` and `baseline_runs` take each revision as one run."""
    is_outvoted: bool = False
    """It rests on one run, and the other runs of its revision disagree."""

    @property
    def verdict(self) -> Verdict:
        return self.series.verdict(self.baseline, self.newest)

    @property
    def size(self) -> str:
        return percentage(relative_change(self.baseline, self.newest))

    def p_value(self, autocorrelation: float) -> float:
        """One-sided, for this test alone, in noise without spikes."""
        deviation, freedom = self.noise
        if not deviation:
            return float(not (freedom and self.distance))
        autocorrelation = 0 if self.counts_revisions else autocorrelation
        # Runs that resemble their neighbours count as fewer, both for the level and for the width of the noise.
        independent = max(self.baseline_runs * (1 - autocorrelation) / (1 + autocorrelation), 1)
        effective = freedom * (1 - autocorrelation**2) / (1 + autocorrelation**2)
        # Runs of one revision share a build and often a machine, so more of them count as no more evidence.
        return float(stdtr(effective, -abs(self.distance) / self.noise.error(independent, 1)))


def examine(series: Series, start: int, cuts: list[int], accepted: set[int]) -> Iterator[Finding]:
    """Tests the revision that begins at `start`; and where that was run several times, also its newest run."""
    last = len(series.values) - 1
    if last - start + 1 in (2, 4):
        start += 1  # The median of an even number of runs would be half a spike. The newer runs break the tie.
    if start >= LEAST_HISTORY:
        yield _test(series, start, cuts, accepted)
    if last >= LEAST_HISTORY and last > start:
        newest = _test(series, last, cuts, accepted)
        is_young = start >= LEAST_HISTORY and last - start < LEAST_HISTORY
        yield replace(newest, is_outvoted=is_young and newest.since == last)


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
    distances = levels[since - first :] - median(past[level_start - first :])
    distance = median(distances[recent - since :])
    finding = Finding(
        series,
        since,
        median(values[level_start:since]),
        newest,
        distance,
        strays=distances[np.abs(distances - distance) <= np.abs(distances)],
        past=residuals(past, past_cuts),
        noise=pooled_noise(stretches(past, past_cuts)),
        baseline_runs=since - level_start,
    )
    return _between_revisions(finding) if past_cuts else finding


def _between_revisions(finding: Finding) -> Finding:
    """A revision's runs share a build and often a machine. Where most revisions make a level, that is the noise."""
    series, since = finding.series, finding.since

    def starts_revision(point: int) -> bool:
        return series.run(point).revision != series.run(point - 1).revision

    if not starts_revision(since):
        return finding
    starts = sorted(islice(filter(starts_revision, range(since, 0, -1)), MOST_REVISIONS + 1))
    if len(starts) <= LEAST_REVISIONS or since - starts[0] < 2 * (len(starts) - 1):
        return finding
    levels = np.array([median(runs) for runs in stretches(as_levels(series.values), starts)[1:-1]])
    steps = np.diff(levels) / math.sqrt(2)
    if spread(steps) <= finding.noise.deviation:
        return finding
    in_baseline = sum(start > since - finding.baseline_runs for start in starts)
    return replace(finding, noise=pooled_noise([steps]), baseline_runs=in_baseline, counts_revisions=True)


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
