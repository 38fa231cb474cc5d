"""Judges each suite's newest revision against the noise of its own history."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from perf_assets.history.findings import Finding, examine
from perf_assets.history.habits import Habits
from perf_assets.history.noise import is_material
from perf_assets.history.order import RunEntry
from perf_assets.history.series import Series, Verdict, severity
from perf_assets.history.state import History

FALSE_ALARM_RATE = 0.02
"""Of a whole check, however many metrics it tests."""

TOO_SHORT, NO_DIRECTION, MISSING = "too little history", "no direction", "not measured this time"

Outcome = Literal["failed", "regressed", "passed", "not judged"]
EXIT_STATUS: dict[Outcome, int] = {"failed": 3, "regressed": 1, "passed": 0, "not judged": 2}
"""In order of precedence."""


@dataclass
class SuiteResult:
    newest: RunEntry
    tests: list[Finding] = field(default_factory=list)
    judged: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    """How many metrics were not judged, by reason."""
    newest_run_was_judged: bool = False
    moved: list[Finding] = field(default_factory=list)
    unconfirmed: list[Finding] = field(default_factory=list)
    """Worse, but in too few runs to be told from spikes. It fails the gate if it lasts."""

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
    measured_suites = {suite for suite, _, _ in current_settings}
    for series in history.series:
        result, last = results[series.suite], int(series.positions[-1])
        if result.newest.error:
            continue
        if last < starts[series.suite]:
            is_expected = _setting(series) in current_settings or series.suite not in measured_suites
            if last == starts[series.suite] - 1 and is_expected:
                result.left_out[MISSING] += 1
            continue
        start = int(series.positions.searchsorted(starts[series.suite]))
        result.tests += (found := list(examine(series, start, history.cuts(series), set(history.accepted(series)))))
        if not found or not series.better:
            result.left_out[NO_DIRECTION if found else TOO_SHORT] += 1
        else:
            result.judged += 1
            result.newest_run_was_judged |= last == len(series.timeline) - 1
    tests = sum(len(result.tests) for result in results.values())
    for result in results.values():
        if result.tests:
            # Bonferroni's correction, which holds however the metrics depend on each other.
            _weigh(result, FALSE_ALARM_RATE / tests)
    return Gate(list(results.values()))


def _weigh(result: SuiteResult, significance: float) -> None:
    """Lists the metrics that moved, each once."""
    habits = Habits(result.tests)
    significant = [
        test
        for test in sorted(result.tests, key=lambda test: test.verdict == "regression")
        if is_material(test.baseline, test.newest) and test.p_value(habits.autocorrelation) < significance
    ]
    spikes = {test for test in significant if habits.chance_of_spikes(test) >= significance}
    if not habits.spike_together(len({test.series for test in spikes if test.verdict == "regression"})):
        spikes.clear()
    moved = {test.series: test for test in significant if test not in spikes and not test.is_outvoted}
    others = {test.series: test for test in significant if test.verdict == "regression" and test.series not in moved}
    result.moved, result.unconfirmed = list(moved.values()), list(others.values())


def _setting(series: Series) -> tuple[str, str, str]:
    return series.suite, series.parameters_id, series.environment_id


def _start_of_newest_revision(runs: Sequence[RunEntry]) -> int:
    return next((place for place in range(len(runs) - 1, 0, -1) if runs[place - 1].revision != runs[-1].revision), 0)
