"""Changes stored rows by publishing their publication again, so that a crash leaves the old rows or the new."""

import json
from collections.abc import Iterable, Mapping

import pyarrow as pa
from duckdb import DuckDBPyConnection

from perf_assets.history.importers.tables import IMPORTED_RUNS
from perf_assets.store import Provenance, Table

LOCK = "import"
"""Held by whoever rewrites runs, or decides by what is stored which ones to add."""


def without_rows(
    connection: DuckDBPyConnection, tables: Iterable[Table], publication_id: str, dropped: Mapping[str, str]
) -> tuple[Provenance, dict[Table, pa.Table]]:
    """A publication's origin, and its rows but those that meet their table's SQL condition in `dropped`."""
    lineage = connection.sql("FROM lineage WHERE publication_id = ?", params=[publication_id]).to_arrow_table()
    [origin], names = lineage.slice(0, 1).to_pylist(), set(lineage["table_name"].to_pylist())
    kept = {}
    for table in (table for table in tables if table.name in names):
        rows = connection.sql(
            f"FROM {table.name} WHERE publication_id = ? AND ({dropped.get(table.name, 'false')}) IS NOT true",
            params=[publication_id],
        )
        if table == IMPORTED_RUNS:
            # The first release has no such column, and its runs must not pass for the last recorded.
            first_written = f"'{origin['published_at'].isoformat()}'::TIMESTAMPTZ"
            rows = rows.select(f"* REPLACE (coalesce(imported_at, {first_written}) AS imported_at)")
        kept[table] = table.conform(rows.to_arrow_table())
    inputs = dict(zip(lineage["input"].to_pylist(), lineage["input_version"].to_pylist(), strict=True))
    inputs.pop(None, None)
    settings = json.loads(origin["settings"])
    return Provenance(origin["asset"], origin["partition"], origin["dagster_run_id"], settings, inputs), kept
