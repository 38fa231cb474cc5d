"""The rows of `metric_changes` and the gate's regressions as one list, each with its series."""

from collections.abc import Sequence
from dataclasses import dataclass

from perf_assets.history.gate import Gate
from perf_assets.history.order import RunEntry
from perf_assets.history.series import Series, relative_change
from perf_assets.history.state import History, Row
from perf_assets.history.wording import percentage, short_revision


@dataclass(frozen=True)
class Shift:
    series: Series
    point: int
    """The first point at the new level."""
    before: float
    after: float
    newest: float
    kind: str
    """The verdict; or, for a regression that does not stand, its status."""
    note: str = ""
    fails_gate: bool = False

    @property
    def run(self) -> RunEntry:
        return self.series.run(self.point)

    @property
    def size(self) -> str:
        return percentage(relative_change(self.before, self.after))


def list_shifts(history: History, changes: Sequence[Row], gate: Gate) -> list[Shift]:
    """Those that fail the gate first, then in the order of `changes`: the newest, and among those the worst."""
    failing = {(finding.series.series_id, finding.since): finding for finding in gate.findings("regression")}
    by_id = {series.series_id: series for series in history.series}
    shifts = []
    for row in changes:
        series = by_id.get(row["series_id"])
        if series and (point := series.point_of(row["run_id"])) is not None:
            kind = row["verdict"] if row["status"] in (None, "standing") else row["status"]
            fails_gate = failing.pop((series.series_id, point), None) is not None
            newest = float(series.values[-1])
            shifts.append(Shift(series, point, row["before"], row["after"], newest, kind, _note(row), fails_gate))
    # What is left was found on another branch, or at a revision before the newest.
    for finding in failing.values():
        before, after = finding.baseline or 0, finding.value or 0
        shifts.append(Shift(finding.series, finding.since or 0, before, after, after, "regression", fails_gate=True))
    return sorted(shifts, key=lambda shift: not shift.fails_gate)


def _note(row: Row) -> str:
    if row["accepted"]:
        return f"accepted: {row['accepted']}"
    if row["status"] == "fixed":
        return f"fixed at {short_revision(row['fixed_at'])}"
    if row["status"] == "discontinued":
        return "no longer measured"
    if row["trend_until"]:
        return f"a trend until {short_revision(row['trend_until'])}"
    return f"or from {short_revision(row['earliest_revision'])}" if row["earliest_revision"] != row["revision"] else ""
