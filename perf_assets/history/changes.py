"""The rows of `metric_changes`: the detector's shifts, and the regressions that only the gate has seen."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from perf_assets.history.detector import SHORTEST_LEVEL, find_shifts
from perf_assets.history.findings import LOOKBACK_RUNS, Finding, Rule
from perf_assets.history.gate import judge_suite
from perf_assets.history.interval import BASELINE_RUNS
from perf_assets.history.noise import median
from perf_assets.history.order import RunEntry, in_order, time_of
from perf_assets.history.series import Series, relative_change, severity
from perf_assets.history.state import History

FIXED_BELOW = 0.25
"""A later level that keeps less than this part of a regression has fixed it."""
DISCONTINUED_AFTER = 10
"""Runs of the suite's other metrics."""


@dataclass(frozen=True)
class _Change:
    point: int
    before: float
    after: float
    confidence: float | None = None
    trend_end: int | None = None
    gate_verdict: str | None = None
    """Set if the gate finds it at the default branch's newest revision."""


def detect_changes(history: History) -> list[dict[str, Any]]:
    """Every change on the default branch: the newest revision first, and its worst change first."""
    timelines = {suite: [run for run in runs if run.on_default_branch] for suite, runs in history.timelines.items()}
    successions, at_tip = _Successions(timelines), _regressions_at_tip(history, timelines)
    recent_from: dict[str, int] = {}
    for series in history.series:
        if len(series.positions) >= DISCONTINUED_AFTER:
            recent_from[series.suite] = max(recent_from.get(series.suite, 0), series.positions[-DISCONTINUED_AFTER])
    found = []
    for series in history.series:
        rule = history.rule(series)
        reasons = {point: row["reason"] for point, row in history.accepted(series).items()}
        changes = _changes(rule, at_tip.get(series.series_id))
        for index, change in enumerate(changes):
            run, previous = series.run(change.point), series.run(change.point - 1)
            verdict, status, fixed_at = series.verdict(change.before, change.after), None, None
            if verdict == "regression":
                fixed_at = _fixed_at(rule, change, changes[index + 1 :])
                is_discontinued = series.positions[-1] < recent_from.get(series.suite, 0)
                status = _status(
                    change,
                    is_accepted=change.point in reasons,
                    is_fixed=fixed_at is not None,
                    is_discontinued=is_discontinued,
                )
            row = identify(series, change.point) | {
                "before": change.before,
                "after": change.after,
                "relative_change": relative_change(change.before, change.after),
                "verdict": verdict,
                "status": status,
                "confidence": change.confidence,
                "unit": series.unit,
                "previous_revision": previous.revision,
                "earliest_revision": successions.first_after(previous, run),
                "trend_until": None if change.trend_end is None else series.run(change.trend_end).revision,
                "fixed_at": None if fixed_at is None else series.run(fixed_at).revision,
                "accepted": reasons.get(change.point),
                "environment_id": series.environment_id,
                "parameters_id": series.parameters_id,
            }
            found.append((run, severity(series, change.before, change.after), row))
    # Suites that share a revision share its place, unless their times differ.
    in_time = in_order(list({run for run, _, _ in found}))
    age = {(run.revision, time_of(run)): place for place, run in enumerate(in_time)}
    found.sort(key=lambda each: (-age[each[0].revision, time_of(each[0])], -each[1]))
    return [row | {"ordinal": ordinal} for ordinal, (_, _, row) in enumerate(found, start=1)]


def identify(series: Series, point: int) -> dict[str, Any]:
    """The columns that name a shift."""
    run = series.run(point)
    names = {"suite": series.suite, "name": series.name, "series_id": series.series_id}
    return names | {"revision": run.revision, "run_id": run.run_id}


def _status(change: _Change, *, is_accepted: bool, is_fixed: bool, is_discontinued: bool) -> str:
    if is_accepted or is_fixed:
        return "accepted" if is_accepted else "fixed"
    if change.gate_verdict == "unconfirmed":
        return "unconfirmed"
    return "discontinued" if is_discontinued and not change.gate_verdict else "standing"


def _regressions_at_tip(history: History, timelines: Mapping[str, Sequence[RunEntry]]) -> dict[str, Finding]:
    """What the gate says of each suite's newest successful run on the default branch, by series id."""
    tips = (next((run for run in reversed(runs) if run.status == "succeeded"), None) for runs in timelines.values())
    findings = (finding for tip in tips if tip for finding in judge_suite(history, tip).findings)
    return {each.series.series_id: each for each in findings if each.verdict in ("regression", "unconfirmed")}


def _changes(rule: Rule, at_tip: Finding | None) -> list[_Change]:
    """In order. Where the gate and the detector find the same change, it has the gate's place."""
    values = rule.series.values
    changes = {
        shift.point: _Change(shift.point, shift.before, shift.after, 1 - shift.p_value, shift.trend_end)
        for shift in find_shifts(values)
    }
    baselines = {
        point: median(values[max(point - BASELINE_RUNS, 0) : point])
        for point in rule.accepted
        if 0 < point < len(values)
    }
    baselines |= _lasting_regressions(rule)
    tip = None
    if at_tip and at_tip.since and at_tip.baseline is not None and at_tip.value is not None:
        tip = _Change(at_tip.since, at_tip.baseline, at_tip.value, gate_verdict=at_tip.verdict)
        baselines[tip.point] = tip.before
    for point in sorted(baselines.keys() - changes.keys()):
        before, value = baselines[point], float(values[point])
        nearby = (
            changes.get(at) for at in range(point - SHORTEST_LEVEL + 1, point + SHORTEST_LEVEL) if at not in baselines
        )
        same = next((each for each in nearby if each and _is_same_move(each, before, value)), None)
        if same:
            changes[point] = replace(changes.pop(same.point), point=point)
        else:
            end = min((at for at in changes.keys() | baselines.keys() if at > point), default=len(values))
            # A baseline of three runs still lies at the level before a change that came just before this one.
            previous = changes.get(point - 1)
            change = _Change(point, previous.after if previous else before, median(values[point:end]))
            # One run failed the gate, but the level that follows may be no worse than the one before.
            if point in rule.accepted or (tip and point == tip.point) or _is_worse(rule, change):
                changes[point] = change
    if tip:
        changes[tip.point] = replace(tip, confidence=changes[tip.point].confidence)
    return [changes[point] for point in sorted(changes)]


def _is_worse(rule: Rule, change: _Change) -> bool:
    is_large = abs(change.after - change.before) > rule.policy.min_change * abs(change.before)
    return is_large and rule.series.verdict(change.before, change.after) == "regression"


def _is_same_move(change: _Change, before: float, value: float) -> bool:
    """Whether a move from `before` to `value` goes from the change's old level to its new one."""
    is_same_way = (value > before) == (change.after > change.before)
    return is_same_way and abs(before - change.before) < abs(before - change.after)


def _lasting_regressions(rule: Rule) -> Iterator[tuple[int, float]]:
    """Each point that failed the gate and of which no later run has taken back half, with its baseline."""
    series = rule.series
    if series.better is None or len(series.values) < 4:
        return
    costs = series.values if series.better == "lower" else -series.values
    # No baseline is better than the best of the three runs before, which rules out nearly every point at once.
    padded = np.concatenate([costs[:1], costs[:1], costs[:-1]])
    best_before = np.minimum(np.minimum(padded[:-2], padded[1:-1]), padded[2:])
    best_since = np.minimum.accumulate(costs[::-1])[::-1]
    rise = costs[1:] - best_before
    may_last = (rise > rule.policy.min_change / 2 * np.abs(best_before)) & (best_since[1:] - best_before > rise / 2)
    seen = set()
    for point in (np.flatnonzero(may_last[:-1]) + 1).tolist():
        finding = rule.judge(range(max(point - LOOKBACK_RUNS, 0), point), [point])
        if finding.verdict in ("regression", "unconfirmed") and finding.since and finding.baseline is not None:
            baseline = finding.baseline if series.better == "lower" else -finding.baseline
            if best_since[point] - baseline > (costs[point] - baseline) / 2 and finding.since not in seen:
                seen.add(finding.since)
                yield finding.since, finding.baseline


def _fixed_at(rule: Rule, change: _Change, later: Sequence[_Change]) -> int | None:
    """The first point of a later level that takes the regression back; None if it still stands."""
    if change.gate_verdict or change.before == change.after:
        return None

    def is_back(level: float) -> bool:
        return (level - change.before) / (change.after - change.before) < FIXED_BELOW

    if fix := next((each for each in later if is_back(each.after)), None):
        return fix.point
    # A fix too recent for the detector shows in the baseline that the gate would use next.
    values = rule.series.values
    point = len(values) - 1
    interval = rule.judge(range(point + 1), [point]).interval
    if not (interval and is_back(interval.baseline)) or point <= change.point:
        return None
    while point - 1 > change.point and is_back(values[point - 1]):
        point -= 1
    return point


class _Successions:
    """Which revisions follow which. Other suites count too, since a suite may have missed a revision altogether."""

    def __init__(self, timelines: Mapping[str, Sequence[RunEntry]]) -> None:
        self._orders = [list(dict.fromkeys(run.revision for run in runs)) for runs in timelines.values()]
        self._places = [{revision: place for place, revision in enumerate(order)} for order in self._orders]

    def first_after(self, old: RunEntry, new: RunEntry) -> str:
        spans = (
            order[places[old.revision] + 1 : places[new.revision]]
            for order, places in zip(self._orders, self._places, strict=True)
            if old.revision in places and new.revision in places
        )
        skipped = max(spans, key=len)
        return skipped[0] if skipped else new.revision
