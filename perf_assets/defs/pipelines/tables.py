"""`pipeline_runs` and `pipeline_tasks`. Suites and imports append their rows; these assets show the whole."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import dagster as dg

from perf_assets.benchmarks.pipelines.export import latest_run_ids
from perf_assets.benchmarks.pipelines.tables import PIPELINE_RUNS, PIPELINE_TASKS
from perf_assets.defs.describe import PREVIEW_ROWS, declared, picture, table_metadata
from perf_assets.defs.pipelines.config import GROUP
from perf_assets.defs.store import StoreResource
from perf_assets.store import Store, Table

if TYPE_CHECKING:
    from altair import Chart

SOURCES = ("pipelines", "imported_results")


def _breakdown(store: Store) -> "Chart":
    from perf_assets.benchmarks.pipelines.charts import breakdown

    with store.connect() as connection:
        return breakdown(connection.sql("FROM pipeline_runs").df())


def _timeline(store: Store) -> "Chart":
    from perf_assets.benchmarks.pipelines.charts import timeline
    from perf_assets.benchmarks.pipelines.pictures import frames

    runs, tasks = frames(store, latest_run_ids(store))
    return timeline(runs.sort_values("duration_s", ascending=False).iloc[0], tasks)


def _table_asset(table: Table, chart: Callable[[Store], "Chart"]) -> dg.AssetsDefinition:
    # One input for both sources, so that it still runs when one of them is skipped.
    @dg.op(name=f"show_{table.name}", ins={"sources": dg.In(dg.Nothing)})
    def show(store: StoreResource) -> dg.Output[None]:
        with (opened := store.open()).connect() as connection:
            rows = connection.sql(f"FROM {table.name} ORDER BY started_at DESC NULLS LAST LIMIT {PREVIEW_ROWS}")
            newest = rows.to_arrow_table()
            [(count,)] = connection.sql(f"SELECT count(*) FROM {table.name}").fetchall()
        shown = {"chart": picture(chart(opened))} if count else {}
        return dg.Output(None, metadata=shown | table_metadata(table, newest, count))

    @dg.graph_asset(
        name=table.name,
        description=table.description,
        ins={source: dg.AssetIn(dagster_type=dg.Nothing) for source in SOURCES},
        group_name=GROUP,
        kinds={"duckdb"},
        metadata=declared(table),
    )
    def asset(pipelines: Any, imported_results: Any) -> Any:
        return show([pipelines, imported_results])

    return asset


pipeline_runs = _table_asset(PIPELINE_RUNS, _breakdown)
pipeline_tasks = _table_asset(PIPELINE_TASKS, _timeline)
