"""The stored metrics as series, each in the order of its suite's runs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib.resources import files
from typing import Literal

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from perf_assets.benchmarks.model import Better
from perf_assets.errors import BadInputError
from perf_assets.history.order import RunEntry, in_order

Values = NDArray[np.float64]
Verdict = Literal["regression", "improvement", "change"]


@dataclass(frozen=True, eq=False)
class Series:
    """One metric under one set of parameters in one environment, with a point per successful run that measured it."""

    series_id: str
    suite: str
    name: str
    unit: str | None
    better: Better | None
    """As the user set it, else as the newest run that says."""
    parameters_id: str
    parameters: str
    environment_id: str
    environment: str
    timeline: Sequence[RunEntry]
    """Every run of the suite, oldest first."""
    places: Mapping[str, int]
    """Each successful run's place in its suite's `timeline`, by its id."""
    positions: NDArray[np.int64]
    """Each point's place in `timeline`. A place that is left out is a gap."""
    values: Values

    def run(self, point: int) -> RunEntry:
        return self.timeline[int(self.positions[point])]

    @property
    def runs(self) -> list[RunEntry]:
        """The run of each point, with its id, revision and time."""
        return [self.timeline[position] for position in self.positions.tolist()]

    def point_of(self, run_id: str) -> int | None:
        point = int(self.positions.searchsorted(self.places.get(run_id, -1)))
        return point if point < len(self.positions) and self.run(point).run_id == run_id else None

    def verdict(self, before: float, after: float) -> Verdict:
        if self.better is None:
            return "change"
        return "regression" if (after > before) == (self.better == "lower") else "improvement"


def load_timelines(connection: DuckDBPyConnection, suites: Sequence[str] | None = None) -> dict[str, list[RunEntry]]:
    """Each suite's runs, failed ones included, oldest first."""
    rows = connection.execute(
        "SELECT run_id, suite, revision, if(status = 'failed', coalesce(error, 'Failed.'), NULL), "
        "epoch(started_at), epoch(committed_at), coalesce(arrival, 0) "
        "FROM benchmark_runs LEFT JOIN imported_runs USING (run_id) ORDER BY suite"
    ).fetchall()
    by_suite: dict[str, list[RunEntry]] = {}
    for run in map(RunEntry._make, rows):
        by_suite.setdefault(run.suite, []).append(run)
    if unknown := [suite for suite in suites or () if suite not in by_suite]:
        raise BadInputError(f"There is no suite {unknown[0]!r}. The suites are: {', '.join(by_suite) or 'none yet'}.")
    return {suite: in_order(runs) for suite, runs in by_suite.items() if not suites or suite in suites}


def load_series(connection: DuckDBPyConnection, timelines: dict[str, list[RunEntry]] | None = None) -> list[Series]:
    """Every series, or those of the suites in `timelines`, by suite and name. `connection` is a `Store.connect()`."""
    timelines = load_timelines(connection) if timelines is None else timelines
    places = {run.run_id: place for runs in timelines.values() for place, run in enumerate(runs) if not run.error}
    if not places:
        return []
    connection.register("positions", pa.table({"run_id": list(places), "position": list(places.values())}))
    table = connection.sql(files("perf_assets.history").joinpath("sql/series.sql").read_text()).to_arrow_table()
    described = table.drop_columns(["positions", "values"]).to_pylist()
    series = []
    for fields, listed, values in zip(described, table["positions"], table["values"], strict=True):
        positions = listed.values.to_numpy()
        order = np.argsort(positions)
        points = {"positions": positions[order], "values": values.values.to_numpy()[order]}
        series.append(Series(**fields, **points, timeline=timelines[fields["suite"]], places=places))
    return series


def relative_change(before: float, after: float) -> float | None:
    return (after - before) / abs(before) if before else None


def matching(names: Iterable[str], pattern: str) -> set[str]:
    """The name that equals `pattern`, else those that it matches with `*` and `?`. Brackets are plain text."""
    names = set(names)
    return names & {pattern} or {name for name in names if fnmatchcase(name, pattern.replace("[", "[[]"))}


def severity(series: Series, before: float, after: float) -> float:
    """From 1 for the worst regression to -1 for the best improvement. Halving weighs as much as doubling."""
    size = abs(after - before) / (abs(after) + abs(before) or 1)
    return size * {"regression": 1, "change": 0, "improvement": -1}[series.verdict(before, after)]
