"""From shards to figures."""

from collections.abc import Iterator, Mapping, Sequence

import dagster as dg
from pydantic import Field

from perf_assets.defs.describe import declared, described, picture
from perf_assets.defs.jobs import asset_job
from perf_assets.defs.store import StoreResource, provenance
from perf_assets.defs.traces.engine import TraceEngineResource
from perf_assets.store import Published, Rows, Store, Table
from perf_assets.store.files import locked
from perf_assets.text import markdown_table, markdown_text
from perf_assets.traces.figures import all_cells, published_figures, update_figure
from perf_assets.traces.sources import Sources
from perf_assets.traces.tables import FIGURE8, FIGURE8_MACHINE_UTILIZATION, TRACE_FILES

cells = dg.DynamicPartitionsDefinition(name="cell")

REMEMBERED = " Left out, the cell keeps its last edges."
FAILURES_SHOWN = 50


class TraceFilesConfig(dg.Config):
    paths: list[str] = Field(default=[], description="Files or folders to read. By default data/traces.")
    whole_paths: bool = Field(
        default=False, description="Put every file into this cell, whatever cell its name or folder suggests."
    )
    wait_for_copies: bool = Field(default=False, description="Leave files that changed in the last seconds for later.")


class Figure8Config(dg.Config):
    request_edges: list[float] | None = Field(default=None, description="At first 0.025, 0.05, 0.075." + REMEMBERED)
    reservation_edges: list[float] | None = Field(default=None, description="At first 0.2 to 1 by 0.2." + REMEMBERED)
    utilization_edges: list[float] | None = Field(default=None, description="At first 0.2 to 1 by 0.2." + REMEMBERED)


class MachineUtilizationConfig(dg.Config):
    edges: list[float] | None = Field(default=None, description="At first 0.2 to 1 by 0.2." + REMEMBERED)


@dg.asset(
    partitions_def=cells,
    group_name="traces",
    kinds={"duckdb", "parquet"},
    metadata=declared(TRACE_FILES),
    check_specs=[dg.AssetCheckSpec("all_readable", asset="trace_files", description="No cell has a failed file.")],
)
def trace_files(
    context: dg.AssetExecutionContext, config: TraceFilesConfig, store: StoreResource, trace_engine: TraceEngineResource
) -> Iterator[dg.MaterializeResult[None]]:
    """The shards of Google's traces in a cell, each parsed once. Drop more into `data/traces/`."""
    from perf_assets.traces.cells import read_cell

    data = store.open()
    sources = Sources(data.root, config.paths, context.partition_key if config.whole_paths else None)
    with trace_engine.started(data.root) as engine:
        files = read_cell(data, provenance(context), sources, engine, wait_for_copies=config.wait_for_copies)
    data.refresh()
    published = _published(context, data, TRACE_FILES, [vars(file) for file in files])
    yield described(published, TRACE_FILES, checks=[_all_readable(data)])


def _published(context: dg.AssetExecutionContext, store: Store, table: Table, rows: Rows) -> Published:
    """The cell's rows as they stand, whether this run wrote them or found nothing to do."""
    return Published(str(store.publication(table.name, context.partition_key)), {table: table.conform(rows)})


def _all_readable(store: Store) -> dg.AssetCheckResult:
    # Over all cells: the check has one status, which a run on a sound cell must not turn green.
    failed = store.query("SELECT cell, path, error FROM trace_files WHERE status = 'failed' ORDER BY ALL")
    table = markdown_table(["cell", "path", "error"], [list(row.values()) for row in failed[:FAILURES_SHOWN]])
    return dg.AssetCheckResult(passed=not failed, metadata={"failed": len(failed), "files": dg.MetadataValue.md(table)})


@dg.asset(partitions_def=cells, deps=[trace_files], group_name="traces", kinds={"duckdb"}, metadata=declared(FIGURE8))
def figure8(
    context: dg.AssetExecutionContext, config: Figure8Config, store: StoreResource, trace_engine: TraceEngineResource
) -> dg.MaterializeResult[None]:
    """How tasks end, by request, machine reservation and usage. Also fills `figure8_coverage`."""
    edges = {
        "request": config.request_edges,
        "reservation": config.reservation_edges,
        "utilization": config.utilization_edges,
    }
    return _figure(FIGURE8, edges, context, store.open(), trace_engine)


@dg.asset(
    partitions_def=cells,
    deps=[trace_files],
    group_name="traces",
    kinds={"duckdb"},
    metadata=declared(FIGURE8_MACHINE_UTILIZATION),
)
def figure8_machine_utilization(
    context: dg.AssetExecutionContext,
    config: MachineUtilizationConfig,
    store: StoreResource,
    trace_engine: TraceEngineResource,
) -> dg.MaterializeResult[None]:
    """How tasks end, by how much of their machine was in use."""
    edges = {"machine_utilization": config.edges}
    return _figure(FIGURE8_MACHINE_UTILIZATION, edges, context, store.open(), trace_engine)


def _figure(
    table: Table,
    edges: Mapping[str, Sequence[float] | None],
    context: dg.AssetExecutionContext,
    store: Store,
    trace_engine: TraceEngineResource,
) -> dg.MaterializeResult[None]:
    from perf_assets.traces import charts

    with trace_engine.started(store.root) as engine:
        figure = update_figure(store, table, provenance(context), engine, edges, trace_engine.spill)
    store.refresh()
    return described(
        _published(context, store, table, figure.rows()),
        table,
        chart=charts.save(figure, store.root / "charts" / table.name, context.partition_key),
        coverage=dg.MetadataValue.md("\n\n".join(map(markdown_text, figure.coverage.sentences()))),
        partial=figure.coverage.partial,
        observations=figure.coverage.observations,
    )


@dg.asset(deps=[figure8], group_name="traces", kinds={"altair"})
def figure8_all_cells(store: StoreResource) -> dg.MaterializeResult[None]:
    """Figure 8 summed over the real cells that share a year and edges. Charts only, so that no row counts twice."""
    from perf_assets.traces import charts

    data = store.open()
    # Of two runs at once, the one that saw fewer cells must not draw last.
    with locked(data.root / "locks" / "figure8_all_cells"):
        sums = all_cells(published_figures(data).values())
        saved = charts.save_sums(sums, data.root / "charts" / "figure8_all_cells")
    pictures = {f"chart {name}": picture(svg) for name, svg in saved.items()}
    return dg.MaterializeResult(
        metadata={**pictures, "cells": "; ".join(s.coverage.cell for s in sums) or "no real cell"}
    )


ASSETS = [trace_files, figure8, figure8_all_cells, figure8_machine_utilization]
trace_job = asset_job("trace", ASSETS, "Reads a cell's new and changed shards, and updates its figures.", cpu="2")
