"""The rows of `metric_changes`."""

from collections.abc import Mapping, Sequence
from typing import Any

from perf_assets.history.detector import find_shifts
from perf_assets.history.order import RunEntry, in_order
from perf_assets.history.series import Series, relative_change, severity
from perf_assets.history.state import History


def detect_changes(history: History) -> list[dict[str, Any]]:
    """Every series' level shifts: the newest revision first, and its worst shift first."""
    successions = _Successions(history.timelines)
    found = []
    for series in history.series:
        accepted = history.accepted(series)
        for shift in find_shifts(series.values):
            run, previous = series.run(shift.point), series.run(shift.point - 1)
            row = identify(series, shift.point) | {
                "before": shift.before,
                "after": shift.after,
                "relative_change": relative_change(shift.before, shift.after),
                "verdict": series.verdict(shift.before, shift.after),
                "confidence": 1 - shift.p_value,
                "unit": series.unit,
                "previous_revision": previous.revision,
                "earliest_revision": successions.first_after(previous, run),
                "accepted": accepted.get(shift.point),
                "environment_id": series.environment_id,
                "parameters_id": series.parameters_id,
            }
            found.append((run, severity(series, shift.before, shift.after), row))
    age = {run.revision: place for place, run in enumerate(in_order(list({run for run, _, _ in found})))}
    found.sort(key=lambda each: (-age[each[0].revision], -each[1]))
    return [row | {"ordinal": ordinal} for ordinal, (_, _, row) in enumerate(found, start=1)]


def identify(series: Series, point: int) -> dict[str, Any]:
    """The columns that name a shift."""
    run = series.run(point)
    names = {"suite": series.suite, "name": series.name, "series_id": series.series_id}
    return names | {"revision": run.revision, "run_id": run.run_id}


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
