"""The shared benchmark tables as assets. Suites and imports append to them; these show the whole."""

import dagster as dg

from perf_assets.benchmarks.tables import TABLES
from perf_assets.defs.describe import PREVIEW_ROWS, declared, table_metadata
from perf_assets.defs.store import StoreResource
from perf_assets.store import Table

WRITERS = ("serve", "serve_controller", "placement_groups", "kfp_api", "pipelines", "imported_results")


def _table_asset(table: Table) -> dg.AssetsDefinition:
    @dg.op(name=f"show_{table.name}", ins={"writers": dg.In(dg.Nothing)}, description=table.description)
    def show(store: StoreResource) -> dg.Output[None]:
        with store.open().connect() as connection:
            [(row_count,)] = connection.execute(f"SELECT count(*) FROM {table.name}").fetchall()
            head = connection.table(table.name).limit(PREVIEW_ROWS).to_arrow_table()
        return dg.Output(None, metadata=table_metadata(table, head, row_count))

    # With plain `deps`, one skipped suite would skip the table. A fan-in runs if any of its inputs does.
    @dg.graph_asset(
        name=table.name,
        ins={writer: dg.AssetIn(dagster_type=dg.Nothing) for writer in WRITERS},
        description=table.description,
        group_name="history",
        kinds={"duckdb"},
        metadata=declared(table),
    )
    def whole_table(**writers: None) -> object:
        return show(list(writers.values()))

    return whole_table


TABLE_ASSETS = [_table_asset(table) for table in TABLES]
