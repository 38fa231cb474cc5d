"""Views over the parsed rows of every cell, for analysts. The rows are too many to copy into the DuckDB file."""

from collections.abc import Iterator
from pathlib import Path

import duckdb

from perf_assets.errors import BadInputError
from perf_assets.store.duck import read_parquet
from perf_assets.text import sql_literal
from perf_assets.traces.codes import AFTER_TRACE, ALLOC_SET, Event, MachineEvent
from perf_assets.traces.files import CellFolder, TraceFile
from perf_assets.traces.kinds import EVENTS, KINDS, MACHINES, USAGE, Kind

SQL_TYPES = {"int8": "TINYINT", "int32": "INTEGER", "int64": "BIGINT"}
TRACE_OPENS_S = 600

# The bands of Google's own notebooks for 2019. The 2011 schema names only the two ends.
TIER = """CASE WHEN priority >= if(year = 2011, 9, 120) THEN 'production'
               WHEN year = 2011 AND priority >= 2 THEN 'other'
               WHEN priority >= 116 THEN 'mid'
               WHEN priority >= 100 THEN 'batch'
               WHEN priority >= 0 THEN 'free' END AS tier"""

# Both columns are null throughout 2011, where a plain comparison would drop every row.
ALLOCS = f"""coalesce(collection_type = {ALLOC_SET}, false) AS is_alloc,
             coalesce(alloc_collection_id <> 0, false) AS in_alloc"""


def _named(codes: type[Event] | type[MachineEvent]) -> str:
    return "CASE type " + " ".join(f"WHEN {code.value} THEN '{code.name}'" for code in codes) + " END AS event"


def _seconds(time: str) -> str:
    """Null for the two codes that stand for "before" and "after", which would wreck any difference or mean."""
    return f"CASE WHEN {time} NOT IN (0, {AFTER_TRACE}) THEN ({time} - {TRACE_OPENS_S * 10**6}) / 1e6 END"


DERIVED = {
    EVENTS.name: (_named(Event), TIER, f"{_seconds('time')} AS time_s", ALLOCS),
    USAGE.name: (f"{_seconds('start_time')} AS start_s", "(end_time - start_time) / 1e6 AS duration_s", ALLOCS),
    MACHINES.name: (_named(MachineEvent), f"{_seconds('time')} AS time_s"),
}


def create_views(connection: duckdb.DuckDBPyConnection, data: Path, query: str | None = None) -> None:
    """Adds `instance_events`, `instance_usage` and `machine_events` to a connection of the store.

    A view opens its files when it is made. Given a `query`, those that it does not name get their columns only.
    """
    for kind in KINDS.values():
        if query is None or kind.name in query.lower():
            parts = [_columns_only(kind, "false"), *_cells(connection, data, kind)]
        else:
            parts = [_columns_only(kind, f"error('Write {kind.name} out in the query, so that its files are opened.')")]
        rows = " UNION ALL ".join(parts)
        connection.execute(
            f"CREATE OR REPLACE VIEW {kind.name} AS SELECT *, {', '.join(DERIVED[kind.name])} FROM ({rows})"
        )


def _cells(connection: duckdb.DuckDBPyConnection, data: Path, kind: Kind) -> Iterator[str]:
    """One SELECT for each cell, so that a filter on `cell` skips the others' files."""
    shards = connection.execute(
        "SELECT cell, year, list(DISTINCT content_hash ORDER BY content_hash) FROM trace_files "
        f"WHERE status = 'read' AND kind = '{kind.name}' GROUP BY ALL ORDER BY cell"
    )
    for cell, year, hashes in shards.fetchall():
        files = [CellFolder(data, cell).parsed_file(TraceFile(cell, "", kind.name, digest)) for digest in hashes]
        if lost := next((file for file in files if not file.exists()), None):
            raise BadInputError(f"{lost} is gone. Read the shards of cell {cell} again with `perf-assets trace`.")
        yield f"SELECT {sql_literal(cell)}, {year}, * FROM {read_parquet(files, same_schema=True)}"


def _columns_only(kind: Kind, condition: str) -> str:
    columns = (f"NULL::{SQL_TYPES.get(kind.integers.get(name, ''), 'DOUBLE')} AS {name}" for name in kind.fields)
    return f"SELECT '' AS cell, 0 AS year, {', '.join(columns)} WHERE {condition}"
