"""Judges one revision of each suite against its base."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

from perf_assets.history.findings import Finding, GateVerdict, Rule
from perf_assets.history.interval import BASELINE_RUNS
from perf_assets.history.order import RunEntry
from perf_assets.history.selection import Selection, named_runs, runs_to_judge, select
from perf_assets.history.series import Series, severity
from perf_assets.history.state import History, Row
from perf_assets.history.timelines import last_recorded

FAILED_CASE = "failed: "
"""How a reason in `benchmark_runs.skipped` begins where the case ended in an error."""

Outcome = Literal["failed", "regressed", "passed", "not judged"]
EXIT_STATUS: dict[Outcome, int] = {"failed": 3, "regressed": 1, "passed": 0, "not judged": 2}
"""In order of precedence."""


@dataclass(frozen=True)
class SuiteResult:
    run: RunEntry
    """The last recorded run of the revision that was judged."""
    base: RunEntry | None
    """The newest run of the baseline."""
    findings: list[Finding]
    errors: list[str]
    """Why a run failed, and each case that fails now but did not in the base."""
    skipped: dict[str, str]
    """The other cases without a value, each with its reason."""

    @property
    def judged(self) -> int:
        return sum(finding.is_judged for finding in self.findings)

    @property
    def outcome(self) -> Outcome:
        if self.errors:
            return "failed"
        if any(finding.verdict == "regression" for finding in self.findings):
            return "regressed"
        judged = (finding.series for finding in self.findings if finding.is_judged)
        return "passed" if any(series.point_of(self.run.run_id) is not None for series in judged) else "not judged"


@dataclass(frozen=True)
class Gate:
    suites: Sequence[SuiteResult]
    other_suites: Sequence[str] = ()
    """Those without a finished run of the revision or branch."""
    unfinished: Sequence[RunEntry] = ()
    """Running or cancelled runs that are no older than what was judged."""
    standing: Sequence[Row] = ()
    """The rows of `metric_changes` that still stand, other than those among the findings."""

    @property
    def outcome(self) -> Outcome:
        """What was recorded last must itself be judged: another suite's pass at another revision is no answer."""
        last = last_recorded([suite.run for suite in self.suites]) if self.suites else None
        outcomes = {
            suite.outcome
            for suite in self.suites
            if suite.outcome != "passed"
            or (last and (suite.run.revision == last.revision or suite.run.recorded_s == last.recorded_s))
        }
        return next((outcome for outcome in EXIT_STATUS if outcome in outcomes), "not judged")

    def findings(self, verdict: GateVerdict) -> list[Finding]:
        """The largest change first."""
        found = [finding for suite in self.suites for finding in suite.findings if finding.verdict == verdict]
        return sorted(found, key=lambda each: -abs(severity(each.series, each.baseline or 0, each.value or 0)))

    def with_changes(self, rows: Sequence[Row]) -> "Gate":
        """With the regressions that still stand, and with the size that `metric_changes` gives for those it found."""
        names = {suite.run.suite for suite in self.suites}
        regressions = {
            (row["series_id"], row["run_id"]): row for row in rows if row["suite"] in names and row["status"]
        }

        def sized(finding: Finding, run: RunEntry) -> Finding:
            if finding.since is None or finding.verdict not in ("regression", "unconfirmed", "inherited", "accepted"):
                return finding
            row = regressions.pop((finding.series.series_id, finding.series.run(finding.since).run_id), None)
            # A branch keeps its own value, also where the change began on the default branch.
            return (
                replace(finding, baseline=row["before"], value=row["after"])
                if row and run.on_default_branch
                else finding
            )

        suites = [replace(suite, findings=[sized(each, suite.run) for each in suite.findings]) for suite in self.suites]
        return replace(
            self, suites=suites, standing=[row for row in regressions.values() if row["status"] == "standing"]
        )


def judge(history: History, revision: str | None = None, base: str | None = None) -> Gate:
    """`revision`, by default what was recorded last, against `base`, by default the default branch before it."""
    runs = [run for timeline in history.timelines.values() for run in timeline]
    base_ids = None if base is None else {run.run_id for run in named_runs(runs, base)}
    chosen = runs_to_judge(history.timelines, revision)
    unfinished = [
        run
        for run in (runs if revision is None else named_runs(runs, revision))
        if not run.is_finished and (run.suite not in chosen or run.recorded_s >= chosen[run.suite].recorded_s)
    ]
    suites = [judge_suite(history, run, base_ids) for run in chosen.values()]
    return Gate(suites, [suite for suite in history.timelines if suite not in chosen], unfinished)


def judge_suite(history: History, run: RunEntry, base_ids: set[str] | None = None) -> SuiteResult:
    timeline = history.timelines[run.suite]
    selection = select(timeline, run, base_ids)
    is_own_base = not selection.base and base_ids is None and run.on_default_branch
    base_places = selection.judged[:-1] if is_own_base else selection.base
    last_bases = {timeline[place].setting: timeline[place] for place in base_places}
    # One import may bring a run for each of several machines or parameters.
    together = (timeline[place] for place in selection.judged if timeline[place].recorded_s == run.recorded_s)
    last_runs = {each.setting: each for each in together} | {run.setting: run}

    settings = {timeline[place].setting for place in selection.judged}
    base = next((timeline[place] for place in reversed(base_places) if timeline[place].setting in settings), None)

    errors, skipped = [each.error for each in last_runs.values() if each.error], {}
    for setting, each in {timeline[place].setting: timeline[place] for place in selection.judged}.items():
        if each.error and setting not in last_runs:
            skipped[f"Run {each.run_id}, with other settings"] = FAILED_CASE + each.error
    for setting, each in last_runs.items():
        before = _skipped(last_bases[setting]) if setting in last_bases else None
        for case, reason in _skipped(each).items():
            if reason.startswith(FAILED_CASE) and before is not None and case not in before:
                errors.append(f"{case} {reason}")
            else:
                skipped[case] = reason
    findings = [] if run.error else list(_findings(history, run, selection, base_ids))
    return SuiteResult(run, base, findings, errors, skipped)


def _findings(history: History, run: RunEntry, selection: Selection, base_ids: set[str] | None) -> Iterator[Finding]:
    timeline, all_series = history.timelines[run.suite], history.by_suite[run.suite]
    settings = {timeline[place].setting for place in selection.judged}
    parameters = {parameters_id for parameters_id, _ in settings}
    base = [timeline[place] for place in selection.base]
    # A machine that was retired is not missed for ever.
    last_revisions = {each.setting: (each if each.setting in settings else base[-1]).revision for each in base}
    select_at = cache(lambda place: selection if place is None else select(timeline, timeline[place], base_ids))

    @cache
    def points_of(positions: bytes, place: int | None) -> tuple[list[int], list[int], int]:
        """The past and new points, and how many may make the baseline. Most series of a suite share them."""
        chosen = select_at(place)
        points = {position: point for point, position in enumerate(memoryview(positions).cast("q"))}
        past, new, level = (
            [points[at] for at in places if at in points]
            for places in (chosen.base, chosen.judged, chosen.base[-chosen.level_runs :])
        )
        if base_ids is None:
            return past, new, BASELINE_RUNS
        return past if level else [], new, len(level)

    last_round = cache(partial(_last_round, all_series, run))
    for series in all_series:
        past, new, level_runs = points_of(series.positions.tobytes(), None)
        if not new and past and series.parameters_id in parameters:
            last = series.run(past[-1])
            if run.on_default_branch and (place := int(series.positions[past[-1]])) in last_round():
                past, new, level_runs = points_of(series.positions.tobytes(), place)
            elif last.revision == last_revisions[last.setting] or series.positions[past[-1]] in last_round(2):
                yield Finding(series, "missing", float(series.values[past[-1]]), None)
        if new:
            yield _finding(history.rule(series), past, new, level_runs, is_own_base=base_ids is None)


def _finding(rule: Rule, past: list[int], new: list[int], level_runs: int, *, is_own_base: bool) -> Finding:
    """A revision that is run again and again, as each night, is also judged against its own earlier runs."""
    finding = rule.judge(past, new, level_runs)
    is_nightly = is_own_base and len(new) > BASELINE_RUNS and rule.series.run(new[-1]).on_default_branch
    if not is_nightly or finding.verdict == "regression":
        return finding
    newest = rule.judge(sorted(past + new[:-1]), new[-1:])
    return newest if not finding.interval or newest.verdict in ("regression", "unconfirmed") else finding


def _last_round(all_series: Sequence[Series], run: RunEntry, rounds: int = 1) -> range:
    """The places up to `run` in which no metric was measured more than `rounds` times.

    Where each metric or machine has a time of its own, each is a run, and one night's runs are such a round.
    """
    end = all_series[0].places[run.run_id] + 1
    counts = ((series, int(series.positions.searchsorted(end))) for series in all_series)
    repeated = (int(series.positions[count - rounds - 1]) for series, count in counts if count > rounds)
    return range(max(repeated, default=end) + 1, end)


def _skipped(run: RunEntry) -> dict[str, str]:
    return dict(json.loads(run.skipped or "{}"))
