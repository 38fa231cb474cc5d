"""The jobs that read a cell and that forget one."""

import logging

import dagster as dg
from pydantic import Field

from perf_assets.catalog import open_store
from perf_assets.defs.jobs import asset_job, pod_requests
from perf_assets.defs.store import StoreResource
from perf_assets.defs.traces.assets import cells, trace_files
from perf_assets.defs.traces.figures import FIGURES, draw_all_cells, edges_config, figure8_all_cells
from perf_assets.text import digest
from perf_assets.traces.forgetting import forget_cell, has_results, no_such_cell, stored_name
from perf_assets.traces.sources import Sources

log = logging.getLogger(__name__)

FORGOTTEN_TAG = "perf_assets/forgotten_files"

trace_job = asset_job(
    "trace",
    [trace_files, *FIGURES],
    "Reads a cell's new and changed shards, and updates its figures.",
    cpu="2",
    config=dg.PartitionedConfig(cells, run_config_for_partition_key_fn=lambda cell: edges_config(open_store(), cell)),
)


class ForgetCellConfig(dg.Config):
    cell: str = Field(description='The cell to delete, in quotes if it is a number: "2011". Its shards stay.')


def dropped_files_hash(sources: Sources, cell: str) -> str:
    """Changes when one of the cell's files in `data/traces/` is added, changed or removed."""
    return digest(repr([(path, sources.found[path].stamp) for path in sources.cells.get(cell, ())]))


@dg.op(name="cell_to_forget")
def _forget(context: dg.OpExecutionContext, config: ForgetCellConfig, store: StoreResource) -> None:
    data = store.open()
    cell = stored_name(data, config.cell)
    if not has_results(data, cell) and not context.instance.has_dynamic_partition(str(cells.name), cell):
        raise no_such_cell(data, cell)
    if cell in (sources := Sources(data.root)).cells:
        # The sensor would otherwise bring the cell back within seconds.
        context.instance.add_run_tags(context.run.run_id, {FORGOTTEN_TAG: dropped_files_hash(sources, cell)})
        log.info("Its shards are still in %s. They are read again when one changes, or by `trace`.", sources.place)
    tables = forget_cell(data, cell)
    context.instance.delete_dynamic_partition(str(cells.name), cell)
    context.log_event(dg.AssetObservation(trace_files.key, metadata={"forgotten": cell, "tables": ", ".join(tables)}))
    metadata, version = draw_all_cells(data)
    context.log_event(
        dg.AssetMaterialization(figure8_all_cells.key, metadata=metadata, tags={"dagster/data_version": version})
    )


@dg.job(name="forget_cell", tags=pod_requests())
def forget_job() -> None:
    """Deletes a cell's rows, parsed rows, charts and partition."""
    _forget()
