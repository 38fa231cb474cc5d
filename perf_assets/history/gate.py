"""Judges each suite's newest revision against the noise of its own history."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.special import stdtr

from perf_assets.history.noise import as_levels, is_material, median, pooled_noise, residuals, stretches
from perf_assets.history.order import RunEntry
from perf_assets.history.series import Series, Verdict, severity
from perf_assets.history.state import History

FALSE_ALARM_RATE = 0.02
"""Of a whole check, however many metrics it tests."""
LEAST_HISTORY = 5
"""The runs that make a baseline. So also how long a regression fails the gate if nobody accepts it."""
BASELINE_RUNS = 30
NOISE_RUNS = 100

TOO_SHORT, NO_DIRECTION, MISSING = "too little history", "no direction", "not measured this time"

Outcome = Literal["failed", "regressed", "passed", "not judged"]
EXIT_STATUS: dict[Outcome, int] = {"failed": 3, "regressed": 1, "passed": 0, "not judged": 2}
"""In order of precedence."""


@dataclass(frozen=True)
class Finding:
    series: Series
    since: int
    """The first point at the level that is judged."""
    baseline: float
    newest: float
    p_value: float
    """One-sided, for this test alone."""

    @property
    def verdict(self) -> Verdict:
        return self.series.verdict(self.baseline, self.newest)


@dataclass
class SuiteResult:
    newest: RunEntry
    judged: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    """How many metrics were not judged, by reason."""
    newest_run_was_judged: bool = False
    moved: list[Finding] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        if self.newest.error:
            return "failed"
        if any(finding.verdict == "regression" for finding in self.moved):
            return "regressed"
        return "passed" if self.newest_run_was_judged else "not judged"


@dataclass(frozen=True)
class Gate:
    suites: Sequence[SuiteResult]

    @property
    def outcome(self) -> Outcome:
        outcomes = {suite.outcome for suite in self.suites}
        return next((outcome for outcome in EXIT_STATUS if outcome in outcomes), "not judged")

    def findings(self, verdict: Verdict) -> list[Finding]:
        """The largest first."""
        found = [finding for suite in self.suites for finding in suite.moved if finding.verdict == verdict]
        return sorted(found, key=lambda each: -abs(severity(each.series, each.baseline, each.newest)))


def judge(history: History) -> Gate:
    results = {suite: SuiteResult(runs[-1]) for suite, runs in history.timelines.items()}
    starts = {suite: _start_of_newest_revision(runs) for suite, runs in history.timelines.items()}
    current_settings = {_setting(series) for series in history.series if series.positions[-1] >= starts[series.suite]}
    tests: list[Finding] = []
    for series in history.series:
        result, last = results[series.suite], int(series.positions[-1])
        if result.newest.error:
            continue
        if last < starts[series.suite]:
            if last == starts[series.suite] - 1 and _setting(series) in current_settings:
                result.left_out[MISSING] += 1
            continue
        start = int(series.positions.searchsorted(starts[series.suite]))
        tests += (found := list(_tests(series, start, history.cuts(series), set(history.accepted(series)))))
        if not found or not series.better:
            result.left_out[NO_DIRECTION if found else TOO_SHORT] += 1
        else:
            result.judged += 1
            result.newest_run_was_judged |= last == len(series.timeline) - 1
    # Bonferroni's correction, which holds however the metrics depend on each other.
    significant = [test for test in tests if test.p_value * len(tests) < FALSE_ALARM_RATE]
    significant.sort(key=lambda test: test.verdict == "regression")
    moved = {test.series: test for test in significant if is_material(test.baseline, test.newest)}
    for series, finding in moved.items():
        results[series.suite].moved.append(finding)
    return Gate(list(results.values()))


def _setting(series: Series) -> tuple[str, str, str]:
    return series.suite, series.parameters_id, series.environment_id


def _start_of_newest_revision(runs: Sequence[RunEntry]) -> int:
    return next((place for place in range(len(runs) - 1, 0, -1) if runs[place - 1].revision != runs[-1].revision), 0)


def _tests(series: Series, start: int, cuts: list[int], accepted: set[int]) -> Iterator[Finding]:
    """The newest revision against earlier ones. Where it is run night after night, also its newest run."""
    last = len(series.values) - 1
    if start >= LEAST_HISTORY:
        yield _test(series, start, cuts, accepted)
    if last >= LEAST_HISTORY and (start < LEAST_HISTORY or last - start >= LEAST_HISTORY):
        yield _test(series, last, cuts, accepted)


def _test(series: Series, start: int, cuts: list[int], accepted: set[int]) -> Finding:
    """Compares the points from `start` on with the level that held before them."""
    values = series.values
    recent = slice(max(start, len(values) - LEAST_HISTORY), None)
    newest = median(values[recent])
    if max(accepted, default=-1) >= start:
        return Finding(series, start, newest, newest, 1)

    # A regression does not become the baseline until it has lasted, or someone accepts it.
    since, cuts = start, sorted(cut for cut in {*cuts, *accepted} if cut < start)
    earliest = max(start - LEAST_HISTORY + 1, LEAST_HISTORY, max(accepted, default=-1) + 1)
    if cuts and cuts[-1] >= earliest:
        old, new = map(median, stretches(values[:start], cuts)[-2:])
        if series.verdict(old, new) == "regression":
            since = cuts.pop()
    level_start = max([*cuts[-1:], since - BASELINE_RUNS, 0])
    level = median(values[level_start:since])
    while since > max(earliest, level_start + 1) and abs(values[since - 1] - newest) < abs(values[since - 1] - level):
        since -= 1

    first = max(since - NOISE_RUNS, 0)
    levels = as_levels(values[first:])
    past, past_cuts = levels[: since - first], [cut - first for cut in cuts if cut > first]
    baseline, candidate = past[level_start - first :], levels[recent.start - first :]
    difference = median(candidate) - median(baseline)
    noise = pooled_noise(stretches(past, past_cuts))
    if np.count_nonzero(np.sign(difference) * residuals(past, past_cuts) >= abs(difference)) >= 2 * len(candidate):
        p_value = 1.0  # The series has strayed this far more than once, and has come back.
    elif error := noise.error(len(baseline), 1):
        # Runs of one revision share a build and often a machine, so more of them count as no more evidence.
        p_value = float(stdtr(noise.degrees_of_freedom, -abs(difference) / error))
    else:
        p_value = 0.0 if noise.degrees_of_freedom else 1.0
    return Finding(series, since, median(values[level_start:since]), newest, p_value)
