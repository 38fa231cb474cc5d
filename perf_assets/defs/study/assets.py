"""The built-in analyses, as assets that share their passes over a cell."""

import json
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import dagster as dg
from pydantic import Field, create_model

from perf_assets import charts
from perf_assets.defs.describe import declared, picture, table_metadata
from perf_assets.defs.store import StoreResource
from perf_assets.defs.tables import report_tables, table_spec
from perf_assets.defs.traces.assets import cells, trace_files
from perf_assets.defs.traces.engine import TraceEngineResource
from perf_assets.store import Published, Store, Table
from perf_assets.study.analyses import ANALYSES
from perf_assets.study.buckets import BUCKETS
from perf_assets.study.cells import code_version, update_study
from perf_assets.study.coverage import published_coverage
from perf_assets.study.drawings import analysis_drawing
from perf_assets.study.query_runs import rows_of
from perf_assets.study.tables import STUDY_COVERAGE
from perf_assets.text import markdown_text
from perf_assets.traces.plots import files
from perf_assets.traces.plots.layout import Drawing

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger(__name__)

_EDGE_FIELDS: dict[str, Any] = {
    f"{name}_edges": (list[float] | None, Field(None, description=f"{buckets.help} Left out, the cell keeps its last."))
    for name, buckets in BUCKETS.items()
}
StudyConfig = create_model("StudyConfig", __base__=dg.Config, **_EDGE_FIELDS)

SPECS = [
    dg.AssetSpec(
        name,
        deps=[trace_files],
        description=analysis.table.description,
        group_name="study",
        kinds={"duckdb"},
        metadata=declared(analysis.table),
        partitions_def=cells,
        code_version=code_version(analysis),
        skippable=True,
    )
    for name, analysis in ANALYSES.items()
]
COVERAGE_SPEC = table_spec(STUDY_COVERAGE, ANALYSES, "study", cells)


def edges_config(store: Store, cell: str) -> dict[str, Any]:
    """The run config that spells out the cell's present edges."""
    edges = {name: list(buckets.default) for name, buckets in BUCKETS.items()}
    for row in store.query("SELECT edges FROM study_coverage WHERE cell = ?", [cell]):
        edges |= json.loads(row["edges"])
    return {"ops": {"analyses": {"config": {f"{name}_edges": values for name, values in edges.items()}}}}


@dg.multi_asset(name="analyses", specs=SPECS, can_subset=True)
def study(
    context: dg.AssetExecutionContext,
    config: StudyConfig,  # type: ignore[valid-type]
    store: StoreResource,
    trace_engine: TraceEngineResource,
) -> Iterator[dg.MaterializeResult[None]]:
    data, cell = store.open(), context.partition_key
    names = [name for name in ANALYSES if dg.AssetKey(name) in context.selected_asset_keys]
    edges = {name: getattr(config, f"{name}_edges") for name in BUCKETS}
    charts.warm_up()
    # A chart is drawn while the next analysis is computed.
    with ThreadPoolExecutor(1) as background, trace_engine.started(data.root) as engine:
        updated = update_study(data, cell, engine, names, edges, trace_engine.spill_folder, context.run.run_id)
        results = {name: background.submit(_result, data, name, cell) for name in updated}
        for name in names:
            yield results[name].result() if name in results else _result(data, name, cell)
    report_tables(context, data, [STUDY_COVERAGE], partition=cell)


def _result(store: Store, name: str, cell: str) -> dg.MaterializeResult[None]:
    with store.connect() as connection:
        coverage = published_coverage(connection)[name, cell]
        rows = connection.sql(rows_of(name, [cell])).to_arrow_table()
        drawing = analysis_drawing(store, connection, ANALYSES[name], [cell])
    metadata = {
        "coverage": dg.MetadataValue.md("\n\n".join(map(markdown_text, coverage.sentences()))),
        "partial": coverage.partial,
        **({"edges": coverage.edges} if coverage.bucket_edges else {}),
    }
    return materialized(store, ANALYSES[name].table, cell, rows, drawing, metadata)


def materialized(
    store: Store, table: Table, cell: str, rows: "pa.Table", drawing: Drawing | None, metadata: dict[str, Any]
) -> dg.MaterializeResult[None]:
    """Saves the chart, and describes the cell's rows, whether this run wrote them or found nothing to do."""
    shown: dict[str, Any] = {}
    try:
        if drawing:
            shown["chart"] = picture(files.save(drawing, store.layout.charts / table.name, cell or table.name))
    except charts.ChartError as error:
        log.warning("%s: %s", table.name, error)
        shown["chart"] = str(error)
    published = Published(str(store.publication(table.name, cell)), {table: rows})
    return dg.MaterializeResult(
        asset_key=table.name,
        metadata=shown | metadata | table_metadata(table, rows),
        data_version=dg.DataVersion(published.data_version),
    )
