"""The SQL over a group of a cell's rows: functions of the cell's clock, and views of the rows and what follows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import duckdb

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


def create_raw_view(connection: duckdb.DuckDBPyConnection, name: str, source: str, columns: Collection[str]) -> None:
    """The rows of `source`, with `is_alloc` and `in_alloc` where it has the columns for them."""
    added = [
        sql for column, sql in (("collection_type", IS_ALLOC), ("alloc_collection_id", IN_ALLOC)) if column in columns
    ]
    connection.execute(f"CREATE TEMP VIEW {name} AS SELECT {', '.join(['*', *added])} FROM {source}")


def create_group_views(
    connection: duckdb.DuckDBPyConnection, tables: Mapping[str, "pa.Table"], derived: Collection[str]
) -> None:
    """A view of each of `tables`, and the `derived` ones. The connection must have a clock's macros."""
    for name, rows in tables.items():
        connection.register(f"{name}_rows", rows)
        create_raw_view(connection, name, f"{name}_rows", rows.column_names)
    if derived:
        from perf_assets.traces.lifecycles.rows import Lifecycles

        lifecycles = Lifecycles(tables["instance_events"])
        for name in derived:
            connection.register(f"{name}_rows", getattr(lifecycles, name)())
            connection.execute(f"CREATE TEMP VIEW {name} AS SELECT {DERIVED[name]} FROM {name}_rows")
