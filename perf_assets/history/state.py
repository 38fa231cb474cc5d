"""Everything that detection, the gate and comparisons read, as of one moment."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from duckdb import DuckDBPyConnection

from perf_assets.history.order import RunEntry
from perf_assets.history.series import Series, load_series, load_timelines

Row = Mapping[str, Any]


@dataclass(frozen=True)
class History:
    timelines: Mapping[str, Sequence[RunEntry]]
    series: Sequence[Series]
    changes: Mapping[str, Sequence[Row]]
    """The rows of `metric_changes`, by series id."""
    acceptances: Mapping[str, Sequence[Row]]
    """The rows of `accepted_shifts`, by series id."""

    @classmethod
    def load(cls, connection: DuckDBPyConnection, suites: Sequence[str] | None = None) -> Self:
        timelines = load_timelines(connection, suites)
        changes, acceptances = (
            _by_series(connection.table(name).to_arrow_table().to_pylist())
            for name in ("metric_changes", "accepted_shifts")
        )
        return cls(timelines, load_series(connection, timelines), changes, acceptances)

    def with_changes(self, rows: Iterable[Row]) -> Self:
        return replace(self, changes=_by_series(rows))

    def only(self, suite: str) -> Self:
        series = [series for series in self.series if series.suite == suite]
        return replace(self, timelines={suite: self.timelines[suite]}, series=series)

    def cuts(self, series: Series) -> list[int]:
        """The first point of each new level."""
        points = (series.point_of(row["run_id"]) for row in self.changes.get(series.series_id, ()))
        return sorted(point for point in points if point is not None)

    def accepted(self, series: Series) -> dict[int, str]:
        """The first point of each accepted level, with the reason."""
        reasons = {}
        for row in self.acceptances.get(series.series_id, ()):
            if (point := series.point_of(row["run_id"])) is None:
                # The run was replaced by a corrected one.
                point = next((at for at, run in enumerate(series.runs) if run.revision == row["revision"]), None)
            if point is not None:
                reasons[point] = row["reason"]
        return reasons


def _by_series(rows: Iterable[Row]) -> dict[str, list[Row]]:
    grouped: dict[str, list[Row]] = {}
    for row in rows:
        grouped.setdefault(row["series_id"], []).append(row)
    return grouped
