"""Runs the user's own queries, and publishes their rows."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

import duckdb

from perf_assets.errors import BadInputError
from perf_assets.store import Provenance, Store, Table
from perf_assets.store.files import remove
from perf_assets.study.cells import LIFECYCLES_VERSION, known_cell
from perf_assets.study.queries import Query, published_queries
from perf_assets.text import sql_literal, sql_name
from perf_assets.traces.files import working_on
from perf_assets.traces.kinds import PARSER_VERSION
from perf_assets.traces.plots.files import remove_charts
from perf_assets.traces.views import VIEWS, create_views, error_message

if TYPE_CHECKING:
    import pyarrow as pa

MOST_ROWS = 5_000_000


def query_provenance(store: Store, query: Query, cell: str) -> Provenance:
    """What the query's rows would rest on now. `cell` is empty for a query that is not per cell."""
    inputs = {f"analyses/{query.path.name}": query.code_version}
    views = [view for view in VIEWS if view.name in query.reads]
    tables = query.reads - {view.name for view in views}
    inputs |= store.table_versions(tables)
    if cell:
        # Another cell's new rows must not make this one's out of date.
        own = store.query("SELECT DISTINCT table_name, publication_id FROM lineage WHERE partition = ?", [cell])
        inputs |= {row["table_name"]: row["publication_id"] for row in own if row["table_name"] in tables}
        shards = known_cell(store, cell)
        if views:
            inputs |= shards.hashes([kind for view in views for kind in view.kinds])
            inputs["views"] = f"{PARSER_VERSION}.{LIFECYCLES_VERSION}"
    return Provenance(query.name, cell, inputs=inputs, code_version=query.code_version)


def update_query(store: Store, query: Query, cell: str, run_id: str | None = None) -> bool:
    """Whether it was out of date, and so ran. A query that fails keeps its last rows."""
    try:
        if query.error:
            raise BadInputError(query.error)
        # The lock keeps the cell from being read again or forgotten in the meantime.
        with working_on(store, cell) if cell else nullcontext():
            provenance = query_provenance(store, query, cell)
            if store.is_current(provenance):
                return False
            rows = _rows(store, query, cell)
            table = Table.of(query.name, query.description, rows)
            remove_charts(store.layout.charts / query.name, cell or query.name)
            store.publish(replace(provenance, dagster_run_id=run_id), {table: rows})
    except (BadInputError, duckdb.Error) as error:
        raise BadInputError(f"analyses/{query.path.name}: {error_message(error)}") from None
    except NotImplementedError as error:
        raise BadInputError(
            f"analyses/{query.path.name}: A column cannot be stored ({error}). Cast it, an INTERVAL with epoch()."
        ) from None
    # Rows of an earlier text may mean something else, or have columns that cannot be in one table with these.
    for write in store.query("SELECT DISTINCT partition, asset_version FROM lineage WHERE asset = ?", [query.name]):
        if write["asset_version"] != query.code_version or bool(write["partition"]) != bool(cell):
            store.remove(query.name, write["partition"])
    return True


def rows_of(table: str, cells: Sequence[str]) -> str:
    """The SELECT of what was published to the table for these cells."""
    return f"SELECT * EXCLUDE publication_id FROM {sql_name(table)} WHERE {_written_for(cells)}"


def partitions_of(store: Store, name: str) -> list[str]:
    published = published_queries(store)
    if name not in published:
        raise BadInputError(f"No query of your own has a table {name!r}. They are: {', '.join(published) or 'none'}.")
    return published[name]


def forget_query(store: Store, name: str) -> None:
    """Deletes its table and charts. Its files are the user's, and stay."""
    partitions = partitions_of(store, name)
    remove(store.layout.charts / name)
    for partition in partitions:
        store.remove(name, partition)


def _rows(store: Store, query: Query, cell: str) -> "pa.Table":
    import pyarrow as pa

    with store.connect() as connection:
        connection.execute(f"DROP VIEW IF EXISTS {sql_name(query.name)}")
        create_views(connection, store.root, query.sql, [cell] if cell else None)
        if cell:
            _narrow(connection, query, cell)
        reader = connection.sql(query.sql).limit(MOST_ROWS + 1).to_arrow_reader()
        rows = reader.read_all()
    if len(rows) > MOST_ROWS:
        raise BadInputError(f"It gives over {MOST_ROWS:,} rows. Aggregate them, or export them with `perf-assets sql`.")
    if cell and "cell" not in map(str.lower, rows.column_names):
        return rows.add_column(0, "cell", pa.repeat(cell, len(rows)))
    return rows


def _narrow(connection: duckdb.DuckDBPyConnection, query: Query, cell: str) -> None:
    """Hides the other cells' rows of the stored tables behind temporary views."""
    stored = "SELECT table_name FROM duckdb_columns() WHERE column_name = 'publication_id'"
    with_cells = "SELECT table_name FROM duckdb_columns() WHERE lower(column_name) = 'cell'"
    for (name,) in connection.execute(f"{stored} INTERSECT {with_cells}").fetchall():
        if name in query.reads:
            rows = f"FROM memory.main.{sql_name(name)} WHERE {_written_for([cell, ''])}"
            connection.execute(f"CREATE TEMP VIEW {sql_name(name)} AS {rows}")


def _written_for(cells: Sequence[str]) -> str:
    """The condition for these cells' rows. It goes by lineage, since a query may put anything into its `cell`."""
    partitions = ", ".join(map(sql_literal, cells))
    return f"publication_id IN (SELECT publication_id FROM memory.main.lineage WHERE partition IN ({partitions}))"
