"""Level shifts and the gate's findings as one list, each marked with whether it still needs attention."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from perf_assets.history.gate import Gate
from perf_assets.history.series import Series, relative_change, severity
from perf_assets.history.state import History, Row
from perf_assets.history.wording import percentage

# A later level that keeps less than this part of a shift has undone it.
UNDONE_BELOW = 0.25


@dataclass(frozen=True)
class Shift:
    series: Series
    point: int
    """The first point at the new level."""
    before: float
    after: float
    confidence: float | None = None
    """None where only the gate has seen it: it is too new to count as a level."""
    earliest_revision: str | None = None
    accepted: str | None = None
    undone_at: str | None = None
    fails_gate: bool = False

    @property
    def kind(self) -> str:
        """The verdict; or, for a regression that no longer needs attention, why not."""
        verdict = self.series.verdict(self.before, self.after)
        if verdict == "regression" and (self.undone_at or self.accepted is not None):
            return "recovered" if self.undone_at else "accepted"
        return verdict

    @property
    def revision(self) -> str:
        return self.series.run(self.point).revision

    @property
    def runs_ago(self) -> int:
        return len(self.series.timeline) - 1 - int(self.series.positions[self.point])

    @property
    def size(self) -> str:
        return percentage(relative_change(self.before, self.after))


def list_shifts(history: History, gate: Gate) -> list[Shift]:
    """Those that fail the gate first, then the newest; among equals, the largest."""
    failing = {finding.series: finding for finding in gate.findings("regression")}
    shifts = []
    for series in history.series:
        own = list(_detected(series, history.changes.get(series.series_id, ())))
        if finding := failing.get(series):
            if own and own[-1].point >= finding.since and own[-1].kind == "regression":
                own[-1] = replace(own[-1], fails_gate=True)
            else:
                own.append(Shift(series, finding.since, finding.baseline, finding.newest, fails_gate=True))
        shifts += own
    return sorted(
        shifts,
        key=lambda shift: (
            -1 if shift.fails_gate else shift.runs_ago,
            -abs(severity(shift.series, shift.before, shift.after)),
        ),
    )


def _detected(series: Series, rows: Sequence[Row]) -> Iterator[Shift]:
    points = {run.run_id: point for point, run in enumerate(series.runs)} if rows else {}
    rows = sorted(rows, key=lambda row: points[row["run_id"]])
    for index, row in enumerate(rows):
        before, after = row["before"], row["after"]
        later = rows[index + 1 :] if before != after else []
        undoing = (level for level in later if (level["after"] - before) / (after - before) < UNDONE_BELOW)
        yield Shift(
            series,
            points[row["run_id"]],
            before,
            after,
            row["confidence"],
            row["earliest_revision"],
            row["accepted"],
            undone_at=next((level["revision"] for level in undoing), None),
        )
