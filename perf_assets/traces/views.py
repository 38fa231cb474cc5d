"""Views over the parsed rows of every cell, for analysts. The rows are too many to copy into the DuckDB file."""

from pathlib import Path

import duckdb

from perf_assets.store.duck import read_parquet
from perf_assets.text import sql_literal
from perf_assets.traces.codes import Event, MachineEvent
from perf_assets.traces.files import CellFolder, TraceFile
from perf_assets.traces.kinds import EVENTS, KINDS, MACHINES, USAGE, Kind

SQL_TYPES = {"int8": "TINYINT", "int32": "INTEGER", "int64": "BIGINT"}

# The bands of Google's own notebooks for 2019, and of the 2011 trace's schema.
TIER = """CASE WHEN priority >= if(year = 2011, 9, 120) THEN 'production'
               WHEN priority >= if(year = 2011, 2, 116) THEN 'mid'
               WHEN priority >= 100 THEN 'batch'
               WHEN priority >= 0 THEN 'free' END"""


def _named(codes: type[Event] | type[MachineEvent]) -> str:
    return "CASE type " + " ".join(f"WHEN {code.value} THEN '{code.name}'" for code in codes) + " END"


DERIVED = {
    EVENTS.name: f", {_named(Event)} AS event, {TIER} AS tier",
    USAGE.name: "",
    MACHINES.name: f", {_named(MachineEvent)} AS event",
}


def create_views(connection: duckdb.DuckDBPyConnection, data: Path, query: str) -> None:
    """Adds `instance_events`, `instance_usage` and `machine_events` to a connection of the store.

    A view opens its files when it is made, so those that `query` does not name are left without rows.
    """
    for kind in KINDS.values():
        parts = [_no_rows(kind)]
        if kind.name in query.lower():
            shards = connection.execute(
                "SELECT cell, year, list(DISTINCT content_hash) FROM trace_files "
                f"WHERE status = 'read' AND kind = '{kind.name}' GROUP BY ALL ORDER BY cell"
            )
            for cell, year, hashes in shards.fetchall():
                files = (
                    CellFolder(data, cell).parsed_file(TraceFile(cell, "", kind.name, digest)) for digest in hashes
                )
                parts.append(f"SELECT {sql_literal(cell)}, {year}, * FROM {read_parquet(files, same_schema=True)}")
        connection.execute(
            f"CREATE VIEW {kind.name} AS SELECT *{DERIVED[kind.name]} FROM ({' UNION ALL '.join(parts)})"
        )


def _no_rows(kind: Kind) -> str:
    columns = (f"NULL::{SQL_TYPES.get(kind.integers.get(name, ''), 'DOUBLE')} AS {name}" for name in kind.fields)
    return f"SELECT '' AS cell, 0 AS year, {', '.join(columns)} WHERE false"
