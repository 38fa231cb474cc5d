"""Keeps each cell's figures up to the files in `data/traces/`."""

import dagster as dg

from perf_assets import inbox
from perf_assets.defs.store import StoreResource
from perf_assets.defs.traces.assets import EXAMPLE_CELL, TraceFilesConfig, cells
from perf_assets.defs.traces.jobs import FORGOTTEN_TAG, dropped_files_hash, trace_job
from perf_assets.errors import BadInputError
from perf_assets.text import digest
from perf_assets.traces.figures import is_current, kept_figures
from perf_assets.traces.files import CellFolder, published_files
from perf_assets.traces.naming import check_cell
from perf_assets.traces.sources import Sources

# A run can fail for reasons that pass, such as a kill. One that keeps failing is left for a person.
MOST_ATTEMPTS = 3
STATE_TAG = "perf_assets/files"
UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")]


@dg.sensor(job=trace_job, default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=inbox.LEAST_PAUSE_S)
def trace_shards(context: dg.SensorEvaluationContext, store: StoreResource) -> dg.SensorResult:
    """Starts one run for each cell whose shards in `data/traces/` were added to or changed, or went missing."""
    instance = context.instance
    # Asked first, so that a run which ends during this tick is not taken for one that never happened.
    busy = {run.tags.get("dagster/partition") for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))}
    partitions = set(instance.get_dynamic_partitions(str(cells.name)))
    data = store.open()
    sources, known = Sources(data.root), published_files(data)
    requests, waiting = [], []
    for cell in sorted({*sources.cells, *known}):
        changes = sources.changes(cell, known[cell])
        is_counted = not changes and all(is_current(data, table, cell) for table in kept_figures(data, cell))
        if is_counted and not _was_cut_short(instance, cell):
            continue
        try:
            check_cell(cell)
        except BadInputError as error:
            waiting.append(str(error))
            continue
        dropped = dropped_files_hash(sources, cell)
        state = digest(f"{cell} {dropped} {data.publication('trace_files', cell)}")
        attempts = instance.get_runs_count(dg.RunsFilter(tags={STATE_TAG: state}))
        if not known[cell] and instance.get_runs_count(dg.RunsFilter(tags={FORGOTTEN_TAG: dropped})):
            waiting.append(f"{cell}: it was forgotten, and its files have not changed since.")
        elif cell in busy or CellFolder(data.root, cell).is_in_use:
            waiting.append(f"{cell}: a run is under way.")
        elif not all(sources.found[path].settled for path in sources.cells.get(cell, ())):
            waiting.append(f"{cell}: files are still being copied.")
        elif attempts >= MOST_ATTEMPTS:
            waiting.append(f"{cell}: {attempts} runs failed. See their logs, then materialise it by hand.")
        else:
            config = dg.RunConfig({"trace_files": TraceFilesConfig(wait_for_copies=True)})
            requests.append(dg.RunRequest(f"{state} {attempts}", config, tags={STATE_TAG: state}, partition_key=cell))

    wanted = {*partitions, *filter(known.get, known), *(str(request.partition_key) for request in requests)}
    # Dagster cannot materialise all assets while there is no partition, so the example stands in until a cell comes.
    if not wanted - {EXAMPLE_CELL}:
        wanted.add(EXAMPLE_CELL)
    elif not known[EXAMPLE_CELL] and EXAMPLE_CELL not in {*sources.cells, *busy}:
        wanted.discard(EXAMPLE_CELL)
    updates: list[dg.AddDynamicPartitionsRequest | dg.DeleteDynamicPartitionsRequest] = []
    if added := sorted(wanted - partitions):
        updates.append(cells.build_add_request(added))
    if removed := sorted(partitions - wanted):
        updates.append(cells.build_delete_request(removed))
    reason = None if requests else " ".join(waiting) or "Every cell is up to date."
    return dg.SensorResult(requests, reason, dynamic_partitions_requests=updates)


def _was_cut_short(instance: dg.DagsterInstance, cell: str) -> bool:
    """Whether the cell's last run was this sensor's and failed. It may have published figure 8 and drawn no chart."""
    last = instance.get_runs(dg.RunsFilter(job_name=trace_job.name, tags={"dagster/partition": cell}), limit=1)
    return any(run.status is dg.DagsterRunStatus.FAILURE and STATE_TAG in run.tags for run in last)
