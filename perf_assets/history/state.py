"""Everything that detection, the gate and comparisons read, as of one moment."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from duckdb import DuckDBPyConnection

from perf_assets.history.findings import Rule
from perf_assets.history.order import RunEntry
from perf_assets.history.policy import Policy, read_policy
from perf_assets.history.series import Series, load_all_branches, of_default_branch
from perf_assets.history.timelines import load_timelines
from perf_assets.store.duck import dictionaries

Row = Mapping[str, Any]

ACCEPTANCES = (
    "SELECT accepted.* REPLACE (coalesce(new_name, name) AS name), epoch(accepted_at) AS accepted_s "
    "FROM accepted_shifts AS accepted "
    "LEFT JOIN metric_renames AS renames ON accepted.suite = renames.suite AND name = old_name"
)


@dataclass(frozen=True)
class History:
    timelines: Mapping[str, Sequence[RunEntry]]
    all_branches: Sequence[Series]
    """Every series, with the points of every branch."""
    acceptances: Mapping[tuple[str, str], Sequence[Row]] = field(default_factory=dict)
    """The rows of `accepted_shifts`, by suite and metric."""
    policy: Policy = field(default_factory=Policy)

    @classmethod
    def load(
        cls, connection: DuckDBPyConnection, suites: Sequence[str] | None = None, policy: Policy | None = None
    ) -> Self:
        policy = policy or read_policy()
        timelines = load_timelines(connection, suites, policy.default_branch)
        acceptances = defaultdict(list)
        for row in dictionaries(connection.execute(ACCEPTANCES)):
            acceptances[row["suite"], row["name"]].append(row)
        return cls(timelines, load_all_branches(connection, timelines, policy), dict(acceptances), policy)

    @cached_property
    def series(self) -> list[Series]:
        """Every series of the default branch."""
        return of_default_branch(self.all_branches)

    @cached_property
    def by_suite(self) -> dict[str, list[Series]]:
        """`all_branches`, by suite."""
        grouped: dict[str, list[Series]] = {suite: [] for suite in self.timelines}
        for series in self.all_branches:
            grouped[series.suite].append(series)
        return grouped

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return {suite: len({series.name for series in own}) for suite, own in self.by_suite.items()}

    def rule(self, series: Series) -> Rule:
        accepted = {point: row["accepted_s"] for point, row in self.accepted(series).items()}
        return Rule(series, accepted, self._sizes[series.suite], self.policy)

    def accepted(self, series: Series) -> dict[int, Row]:
        """The first point of each accepted level, with its row of `accepted_shifts`."""
        rows = {}
        for row in self.acceptances.get((series.suite, series.name), ()):
            point = series.point_of(row["run_id"])
            if row["run_id"] not in series.places and row["series_id"] == series.series_id:
                # The run was replaced by a corrected one.
                point = next((at for at, run in enumerate(series.runs) if run.revision == row["revision"]), None)
            if point is not None:
                rows[point] = row
        return rows
