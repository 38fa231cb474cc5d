"""Figure 8, for each cell and for all together."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import dagster as dg
from pydantic import Field

from perf_assets.defs.automation import FOLLOW_INPUTS
from perf_assets.defs.describe import declared, described, picture
from perf_assets.defs.store import StoreResource, provenance
from perf_assets.defs.tables import report_tables, table_spec
from perf_assets.defs.traces.assets import cells, shown_remarks, trace_files
from perf_assets.defs.traces.engine import TraceEngineResource
from perf_assets.errors import BadInputError
from perf_assets.store import Published, Store, Table
from perf_assets.store.files import locked
from perf_assets.text import digest, markdown_text
from perf_assets.traces.all_cells import all_cells
from perf_assets.traces.edges import checked
from perf_assets.traces.figures import CODE_VERSION, DEFAULT_EDGES, Narrowing, published_figures, update_figure
from perf_assets.traces.files import published_files
from perf_assets.traces.tables import COVERAGE, FIGURE8, FIGURE8_MACHINE_UTILIZATION, FIGURE8_SLICES

log = logging.getLogger(__name__)

EDGE_FIELDS = {
    FIGURE8: {measure: f"{measure}_edges" for measure in DEFAULT_EDGES[FIGURE8]},
    FIGURE8_MACHINE_UTILIZATION: {"machine_utilization": "edges"},
}


def _edges(table: Table, measure: str) -> Any:
    """The default is there for the Launchpad to show. It applies only if the run's config spells it out."""
    description = "Rising numbers above 0. Left out, the cell keeps its last edges."
    return Field(default=list(DEFAULT_EDGES[table][measure]), description=description)


class Figure8Config(dg.Config):
    request_edges: list[float] | None = _edges(FIGURE8, "request")
    reservation_edges: list[float] | None = _edges(FIGURE8, "reservation")
    utilization_edges: list[float] | None = _edges(FIGURE8, "utilization")
    tiers: list[str] = Field(default=[], description="For a second chart: only free, batch, mid or production tasks.")
    without_time_zero: bool = Field(default=False, description="For a second chart: not what predates the trace.")
    first_holds: bool = Field(default=False, description="For a second chart: each task once on each machine.")


class MachineUtilizationConfig(dg.Config):
    edges: list[float] | None = _edges(FIGURE8_MACHINE_UTILIZATION, "machine_utilization")


def edges_config(store: Store, cell: str) -> dict[str, Any]:
    """The run config that spells out the cell's present edges."""
    ops = {}
    for table, fields in EDGE_FIELDS.items():
        figure = published_figures(store, table).get(cell)
        edges = figure.coverage.measure_edges if figure else DEFAULT_EDGES[table]
        ops[table.name] = {"config": {field: list(edges[measure]) for measure, field in fields.items()}}
    return {"ops": ops}


def _figure_asset(table: Table) -> Callable[[Callable[..., Any]], dg.AssetsDefinition]:
    return dg.asset(
        partitions_def=cells,
        deps=[trace_files],
        group_name="traces",
        kinds={"duckdb"},
        code_version=CODE_VERSION,
        metadata=declared(table),
    )


@_figure_asset(FIGURE8)
def figure8(
    context: dg.AssetExecutionContext, config: Figure8Config, store: StoreResource, trace_engine: TraceEngineResource
) -> dg.MaterializeResult[None]:
    """How tasks end, by request, machine reservation and usage."""
    from perf_assets.traces.charts import drawing_of

    try:
        narrowing = Narrowing(config.tiers, config.without_time_zero, config.first_holds)
    except BadInputError as error:
        raise BadInputError(f"`tiers` of figure8: {error}") from None
    result = _figure(FIGURE8, config, context, data := store.open(), trace_engine)
    if not narrowing.words:
        return result
    narrowed = published_figures(data, FIGURE8, narrowing)[context.partition_key]
    metadata = {**(result.metadata or {}), f"chart of {narrowing.words}": picture(drawing_of(narrowed).svg())}
    return dg.MaterializeResult(metadata=metadata, data_version=result.data_version)


@_figure_asset(FIGURE8_MACHINE_UTILIZATION)
def figure8_machine_utilization(
    context: dg.AssetExecutionContext,
    config: MachineUtilizationConfig,
    store: StoreResource,
    trace_engine: TraceEngineResource,
) -> dg.MaterializeResult[None]:
    """How tasks end, by how much of their machine was in use."""
    return _figure(FIGURE8_MACHINE_UTILIZATION, config, context, store.open(), trace_engine)


def _given_edges(table: Table, config: dg.Config, run_config: Mapping[str, Any]) -> dict[str, list[float]]:
    written = ((run_config.get("ops") or {}).get(table.name) or {}).get("config") or {}
    edges = {}
    for measure, field in EDGE_FIELDS[table].items():
        if written.get(field) is not None:
            try:
                edges[measure] = checked(measure, getattr(config, field))
            except BadInputError as error:
                raise BadInputError(f"`{field}` of {table.name}: {error}") from None
    return edges


def _figure(
    table: Table, config: dg.Config, context: dg.AssetExecutionContext, store: Store, trace_engine: TraceEngineResource
) -> dg.MaterializeResult[None]:
    from perf_assets.charts import ChartError
    from perf_assets.traces import charts

    cell, edges = context.partition_key, _given_edges(table, config, context.run.run_config)
    if not (files := published_files(store, cell)[cell]):
        raise BadInputError(f"No shard of cell {cell} has been read. Materialise trace_files first.")
    with trace_engine.started(store.root) as engine:
        figure = update_figure(store, table, provenance(context), engine, edges, trace_engine.spill_folder)
    tables = {table: figure.rows(), COVERAGE[table]: [vars(figure.coverage)]}
    if table is FIGURE8:
        query = f"SELECT * EXCLUDE publication_id FROM {FIGURE8_SLICES.name} WHERE cell = ? ORDER BY ALL"
        tables[FIGURE8_SLICES] = store.query(query, [cell])
    publication = str(store.publication(table.name, cell))
    published = Published(publication, {table: table.conform(rows) for table, rows in tables.items()})
    report_tables(context, store, published, partition=cell)
    try:
        chart = charts.save(figure, store.layout.charts / table.name, cell)
    except ChartError as error:
        log.warning("%s", error)
        chart = None
    return described(
        published,
        table,
        chart=chart,
        coverage=dg.MetadataValue.md("\n\n".join(map(markdown_text, figure.coverage.sentences()))),
        partial=figure.coverage.partial,
        observations=figure.coverage.observations,
        edges=figure.coverage.edges,
        **shown_remarks(files),
    )


@dg.asset(deps=[figure8], group_name="traces", kinds={"altair"}, automation_condition=FOLLOW_INPUTS)
def figure8_all_cells(store: StoreResource) -> dg.MaterializeResult[None]:
    """Figure 8 summed over the real cells that share a year and edges. Charts only, so that no row counts twice."""
    metadata, version = draw_all_cells(store.open())
    return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(version))


def draw_all_cells(store: Store) -> tuple[dict[str, Any], str]:
    """Saves the charts of all cells. Returns their metadata and their data version."""
    from perf_assets.charts import ChartError
    from perf_assets.traces import charts

    # Of two runs at once, the one that saw fewer cells must not draw last.
    with locked(store.layout.lock("figure8_all_cells")):
        sums = all_cells(store)
        try:
            saved = charts.save_sums(sums.figures, store.layout.charts / "figure8_all_cells")
        except ChartError as error:
            log.warning("%s", error)
            saved = {}
    metadata: dict[str, Any] = {f"chart {name}": picture(svg) for name, svg in saved.items()}
    metadata["cells"] = "; ".join(figure.coverage.cell for figure in sums.figures) or "no real cell"
    if sums.left_out:
        metadata["left out"] = "; ".join(f"{cell}: {reason}" for cell, reason in sums.left_out.items())
    return metadata, digest(repr(sums))


FIGURES = [figure8, figure8_all_cells, figure8_machine_utilization]
TABLE_SPECS = [table_spec(coverage, [figure.name], "traces", cells) for figure, coverage in COVERAGE.items()]
TABLE_SPECS.append(table_spec(FIGURE8_SLICES, [FIGURE8.name], "traces", cells))
