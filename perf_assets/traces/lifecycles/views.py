"""The SQL over a group of a cell's rows: functions of the cell's clock, and views of the rows and what follows."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import duckdb

from perf_assets.store.duck import connect
from perf_assets.traces.codes import AFTER_TRACE, TIERS, Event
from perf_assets.traces.views import IN_ALLOC, IS_ALLOC, TRACE_OPENS_S

if TYPE_CHECKING:
    import pyarrow as pa

HOUR_US = 3_600_000_000

LIFECYCLE_COLUMNS = (
    *("time", "type", "collection_id", "instance_index", "machine_id", "collection_type", "alloc_collection_id"),
    *("priority", "scheduling_class", "cpu", "memory"),
)
"""What the derived views need of `instance_events`."""

DERIVED = {
    "attempts": f"""
        collection_id, instance_index, attempt, machine_id, priority, tier_of(priority) AS tier, scheduling_class,
        cpu, memory, {IN_ALLOC}, ready_time, start_time, end_time, start_time = 0 AS before_trace,
        span_us(start_time, coalesce(end_time, closes())) AS duration_us, outcome_of(end_type) AS outcome""",
    "tasks": """
        *, tier_of(priority) AS tier, event_of(first_type) AS first_event,
        outcome_of(last_end_type) AS last_end, outcome_of(last_type) AS outcome""",
    "allocations": f"*, {IN_ALLOC}",
}
"""The columns of each derived view, from those of the method of `Lifecycles` with its name."""

_thread = threading.local()


@dataclass(frozen=True)
class Clock:
    year: int
    closes: int | None
    """The time of the cell's last instance event; None without any."""

    def macros(self) -> str:
        names = " ".join(f"WHEN {event.value} THEN '{event.name}'" for event in Event)
        ends = " ".join(
            f"WHEN {event.value} THEN '{event.name}'" for event in Event if Event.EVICT <= event <= Event.LOST
        )
        tiers = " ".join(
            f"WHEN priority >= {least} THEN '{tier}'" for tier, least in reversed(TIERS[self.year].items())
        )
        closes = AFTER_TRACE - 1 if self.closes is None else self.closes
        bodies = {
            "opens()": f"{TRACE_OPENS_S * 10**6}::BIGINT",
            "closes()": f"{closes}::BIGINT",
            "inside_trace(moment)": f"moment >= 0 AND moment < {AFTER_TRACE}",
            "cut(moment)": "greatest(least(moment, closes()), opens())",
            "span_us(begins, ends)": "cut(ends) - cut(begins)",
            "hour_of(moment)": f"moment // {HOUR_US}",
            "hour_closes(number)": f"cut((number + 1) * {HOUR_US})",
            "event_of(code)": f"CASE code {names} END",
            "outcome_of(code)": f"CASE code {ends} ELSE 'NONE' END",
            "tier_of(priority)": f"CASE {tiers} END",
        }
        return "".join(f"CREATE TEMP MACRO {head} AS {body};" for head, body in bodies.items())


def create_view(connection: duckdb.DuckDBPyConnection, name: str, columns: Collection[str]) -> None:
    """A view of `NAME_rows`, which has these columns. A raw table gains `is_alloc` and `in_alloc` where it can."""
    flags = {"collection_type": IS_ALLOC, "alloc_collection_id": IN_ALLOC}
    raw = ", ".join(["*", *(flag for column, flag in flags.items() if column in columns)])
    connection.execute(f"CREATE OR REPLACE TEMP VIEW {name} AS SELECT {DERIVED.get(name, raw)} FROM {name}_rows")


def query_group(
    functions: str, tables: Mapping[str, "pa.Table"], derived: Collection[str], queries: Mapping[str, str]
) -> dict[str, "pa.Table"]:
    """The rows of each query, over a view of each of `tables` and the `derived` ones.

    `functions` is SQL that defines a clock's macros, and any others that the queries call.
    """
    sources = dict(tables)
    if derived:
        from perf_assets.traces.lifecycles.rows import Lifecycles

        lifecycles = Lifecycles(tables["instance_events"])
        sources |= {name: getattr(lifecycles, name)() for name in derived}
    connection = _connection(functions)
    try:
        for name, rows in sources.items():
            connection.register(f"{name}_rows", rows)
            create_view(connection, name, rows.column_names)
        return {name: connection.sql(query).to_arrow_table() for name, query in queries.items()}
    finally:
        for name in sources:
            connection.unregister(f"{name}_rows")


def _connection(functions: str) -> duckdb.DuckDBPyConnection:
    """The thread's own. Opening one for each group would take a fifth of all the time."""
    if getattr(_thread, "functions", None) != functions:
        _thread.connection = connect(threads="1").execute(functions)
        _thread.functions = functions
    return cast(duckdb.DuckDBPyConnection, _thread.connection)
