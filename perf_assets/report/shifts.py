"""The rows of `metric_changes`, each with its series."""

from collections.abc import Sequence
from dataclasses import dataclass

from perf_assets.history.gate import Gate
from perf_assets.history.series import Series, relative_change
from perf_assets.history.state import History, Row
from perf_assets.history.wording import percentage


@dataclass(frozen=True)
class Shift:
    series: Series
    point: int
    """The first point at the new level."""
    before: float
    after: float
    kind: str
    confidence: float | None
    earliest_revision: str | None
    accepted: str | None
    undone_at: str | None
    fails_gate: bool

    @property
    def revision(self) -> str:
        return self.series.run(self.point).revision

    @property
    def runs_ago(self) -> int:
        return len(self.series.values) - 1 - self.point

    @property
    def size(self) -> str:
        return percentage(relative_change(self.before, self.after))


def list_shifts(history: History, changes: Sequence[Row], gate: Gate) -> list[Shift]:
    """Those that fail the gate first, then the newest; among equals, the largest."""
    failing = {(finding.series.series_id, finding.since) for finding in gate.findings("regression")}
    by_id = {series.series_id: series for series in history.series}
    kinds = {"standing": "regression", "accepted": "accepted"}
    shifts = [
        Shift(
            series,
            point,
            row["before"],
            row["after"],
            kinds.get(row["status"], "recovered") if row["status"] else row["verdict"],
            row["confidence"],
            row["earliest_revision"],
            row["accepted"],
            row["fixed_at"] or "",
            (series.series_id, point) in failing,
        )
        for row in changes
        if (series := by_id.get(row["series_id"])) and (point := series.point_of(row["run_id"])) is not None
    ]
    return sorted(shifts, key=lambda shift: not shift.fails_gate)
