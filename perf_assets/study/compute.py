"""Runs analyses over a cell, one group of rows at a time.

An analysis is one SELECT that would also run over a whole cell. Its CTE `by_job` runs on each group of jobs, and
`by_machine` on each group of machines. The rest runs once, on all that those gave, and so must add it up. Sums are of
integers, which makes the result the same for any grouping.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import duckdb
import pyarrow as pa

from perf_assets.store.duck import connect, limit_resources
from perf_assets.study.analysis import Analysis
from perf_assets.study.functions import study_functions
from perf_assets.traces.groups import CellRows
from perf_assets.traces.lifecycles.clock import read_clock
from perf_assets.traces.lifecycles.views import DERIVED, LIFECYCLE_COLUMNS, Clock, query_group

Grouping = Literal["job", "machine"]

_INSTANCE = ("collection_id", "instance_index", "machine_id", "alloc_collection_id")
COLUMNS: Mapping[Grouping, Mapping[str, Sequence[str]]] = {
    "job": {
        "instance_events": LIFECYCLE_COLUMNS,
        "collection_events": ("time", "type", "collection_id", "collection_type"),
    },
    "machine": {
        "instance_events": (*_INSTANCE, "priority"),
        "instance_usage": ("start_time", "end_time", *_INSTANCE, "collection_type", "cpu", "memory"),
    },
}
MACHINE_COLUMNS = ("time", "machine_id", "type", "cpu", "memory")
MERGE_MEMORY_MB = 400
# Planning the queries takes as long for each group as running them on 200,000 rows.
GROUP_ROWS = 1_000_000
# The CTE ends at the first bracket in the first column.
_PARTIAL = re.compile(r"\bby_(job|machine) AS \(\n(.*?)\n\)", re.DOTALL)


@dataclass(frozen=True)
class PartialQueries:
    """What an engine calls for each group."""

    functions: str
    queries: Mapping[str, str]

    def __call__(self, tables: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
        return query_group(self.functions, tables, [name for name in DERIVED if self.reads(name)], self.queries)

    def reads(self, table: str) -> bool:
        names = [table, *DERIVED] if table == "instance_events" else [table]
        return any(re.search(rf"\b(FROM|JOIN) ({'|'.join(names)})\b", query) for query in self.queries.values())


def compute(
    analyses: Sequence[Analysis], rows: CellRows, edges: Mapping[str, Sequence[float]], whole: Sequence[str]
) -> Iterator[tuple[Analysis, pa.Table, Clock]]:
    """Each analysis with its rows, as soon as they are known, and the clock that they were cut to."""
    needs_clock = any("instance_events" in analysis.reads for analysis in analyses)
    clock = read_clock(rows) if needs_clock else Clock(rows.year, None)
    definitions = study_functions(clock, edges, whole)
    partials = {analysis.name: dict(_PARTIAL.findall(analysis.sql)) for analysis in analyses}
    waiting = list(analyses)
    with connect() as connection:
        limit_resources(connection, rows.spill.parent)
        connection.execute(f"SET memory_limit = '{MERGE_MEMORY_MB}MB'")
        connection.execute(definitions)
        if any("machine_events" in analysis.reads for analysis in analyses):
            machines = rows.map(_machine_events, by=None, columns={"machine_events": MACHINE_COLUMNS}, doing="Machines")
            connection.register("machine_events", pa.concat_tables(machines))
        done = set()
        for grouping in COLUMNS:
            queries = {f"{name}_by_{grouping}": of[grouping] for name, of in partials.items() if grouping in of}
            if queries:
                _gather(connection, rows, grouping, PartialQueries(definitions, queries))
            done.add(grouping)
            for analysis in [analysis for analysis in waiting if done.issuperset(partials[analysis.name])]:
                waiting.remove(analysis)
                merge = _PARTIAL.sub(rf"by_\1 AS (FROM {analysis.name}_by_\1)", analysis.sql)
                yield analysis, connection.sql(merge).to_arrow_table(), clock


def _machine_events(tables: Mapping[str, pa.Table]) -> pa.Table:
    return tables["machine_events"]


def _gather(connection: duckdb.DuckDBPyConnection, rows: CellRows, grouping: Grouping, work: PartialQueries) -> None:
    """Fills a table for each query with what it gives for all groups. DuckDB spills them if they grow large."""
    columns = {kind: names for kind, names in COLUMNS[grouping].items() if work.reads(kind)}
    groups = rows.map(work, by=grouping, columns=columns, doing=f"Analyses by {grouping}", usual_rows=GROUP_ROWS)
    for number, results in enumerate(groups):
        for name, result in results.items():
            partial = connection.from_arrow(result)
            if number:
                partial.insert_into(name)
            else:
                partial.create(name)
