"""The stored metrics as series, each in the order of its suite's runs."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from importlib.resources import files
from typing import Literal, Self
from unicodedata import normalize

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from perf_assets.benchmarks.model import Better
from perf_assets.history.order import RunEntry
from perf_assets.history.policy import Policy, read_policy
from perf_assets.history.timelines import Timelines, load_timelines
from perf_assets.history.units import in_base_unit
from perf_assets.store.duck import dictionaries
from perf_assets.text import sql_literal

Values = NDArray[np.float64]
Points = NDArray[np.int64]
Verdict = Literal["regression", "improvement", "change"]


@dataclass(frozen=True, eq=False)
class Series:
    """One metric under one set of parameters in one environment, with a point per successful run that measured it."""

    series_id: str
    suite: str
    name: str
    unit: str | None
    """That of its last point. The others are converted."""
    better: Better | None
    """As the user set it, else as the last run that says."""
    statistic: str | None
    """`best` or `median` where the values are that figure of each run's repetitions; None where they are as stored."""
    parameters_id: str
    parameters: str
    environment_id: str
    environment: str
    timeline: Sequence[RunEntry]
    """Every run of the suite: the default branch's, oldest first, and then the others."""
    places: Mapping[str, int]
    """Each successful run's place in its suite's `timeline`, by its id."""
    positions: Points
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

    def on_default_branch(self) -> Self:
        """Without the points of other branches. The rest keep their numbers."""
        end = len(self.positions)
        while end and not self.run(end - 1).on_default_branch:
            end -= 1
        if end == len(self.positions):
            return self
        return replace(self, positions=self.positions[:end], values=self.values[:end])

    def verdict(self, before: float, after: float) -> Verdict:
        if self.better is None:
            return "change"
        return "regression" if (after > before) == (self.better == "lower") else "improvement"


def load_series(connection: DuckDBPyConnection) -> list[Series]:
    """Every series of the default branch, by suite and name. `connection` is a `Store.connect()`."""
    policy = read_policy()
    timelines = load_timelines(connection, default_branch=policy.default_branch)
    return of_default_branch(load_all_branches(connection, timelines, policy))


def of_default_branch(all_series: Iterable[Series]) -> list[Series]:
    return [own for series in all_series if len((own := series.on_default_branch()).values)]


def load_all_branches(connection: DuckDBPyConnection, timelines: Timelines, policy: Policy) -> list[Series]:
    """The series of the suites in `timelines`, which `load_timelines` has read through the same connection."""
    places = {
        run.run_id: place for runs in timelines.values() for place, run in enumerate(runs) if run.status == "succeeded"
    }
    if not places:
        return []
    units = [unit for (unit,) in connection.execute("SELECT DISTINCT unit FROM benchmark_metrics").fetchall() if unit]
    # As text and through numpy, because parameters and Arrow would import pandas, which takes longer than the query.
    _temporary(
        connection,
        "units",
        {"unit": "VARCHAR", "base": "VARCHAR", "size": "DOUBLE"},
        [(unit, *in_base_unit(unit)) for unit in units],
    )
    _temporary(connection, "positions", {"run_id": "VARCHAR", "position": "BIGINT"}, places.items())
    query = files("perf_assets.history").joinpath("sql/series.sql").read_text()
    connection.execute(
        f"CREATE OR REPLACE TEMP TABLE history_series AS {query.replace('$statistic', sql_literal(policy.statistic))}"
    )
    points = connection.execute("SELECT unnest(points, recursive := true) FROM history_series").fetchnumpy()
    positions, stored, statistics, scales = (
        np.asarray(points[name]) for name in ("position", "value", "statistic", "size")
    )
    series, end = [], 0
    for fields in dictionaries(connection.execute("SELECT * EXCLUDE points, len(points) AS count FROM history_series")):
        start, end = end, end + fields.pop("count")
        own = start + positions[start:end].argsort()
        values = (statistics if fields["statistic"] else stored)[own] * (scales[own] / scales[own[-1]])
        timeline = timelines[fields["suite"]]
        series.append(Series(**fields, timeline=timeline, places=places, positions=positions[own], values=values))
    return series


def _temporary(
    connection: DuckDBPyConnection, name: str, types: dict[str, str], rows: Iterable[Sequence[object]]
) -> None:
    records = sql_literal(json.dumps([dict(zip(types, row, strict=True)) for row in rows]))
    parsed = f"from_json({records}, {sql_literal(json.dumps([types]))})"
    connection.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS SELECT unnest({parsed}, recursive := true)")


def relative_change(before: float, after: float) -> float | None:
    return (after - before) / abs(before) if before else None


def matching(names: Iterable[str], pattern: str) -> set[str]:
    """The name that equals `pattern`, else those that it matches with `*` and `?`. Brackets are plain text."""
    composed, pattern = {name: normalize("NFC", name) for name in set(names)}, normalize("NFC", pattern)
    equal = {name for name, text in composed.items() if text == pattern}
    return equal or {name for name, text in composed.items() if fnmatchcase(text, pattern.replace("[", "[[]"))}


def severity(series: Series, before: float, after: float) -> float:
    """From 1 for the worst regression to -1 for the best improvement. Halving weighs as much as doubling."""
    size = abs(after - before) / (abs(after) + abs(before) or 1)
    return size * {"regression": 1, "change": 0, "improvement": -1}[series.verdict(before, after)]
