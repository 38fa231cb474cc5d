"""Keeps each cell's figures up to the files in `data/traces/`."""

import dagster as dg

from perf_assets import inbox
from perf_assets.defs.store import StoreResource
from perf_assets.defs.traces.assets import TraceFilesConfig, cells, trace_job
from perf_assets.errors import BadInputError
from perf_assets.text import digest
from perf_assets.traces.figures import DEFAULT_EDGES, published_figures
from perf_assets.traces.files import files_hash, published_files
from perf_assets.traces.naming import check_cell
from perf_assets.traces.sources import Sources

# A run can fail for reasons that pass, such as a kill. One that keeps failing is left for a person.
MOST_ATTEMPTS = 3
STATE_TAG = "perf_assets/files"
UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")]


@dg.sensor(job=trace_job, default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=inbox.LEAST_PAUSE_S)
def trace_shards(context: dg.SensorEvaluationContext, store: StoreResource) -> dg.SensorResult:
    """Starts one run for each cell whose shards in `data/traces/` were added to, changed or removed."""
    # Asked first, so that a run which ends during this tick is not taken for one that never happened.
    busy = {run.tags.get("dagster/partition") for run in context.instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))}
    data = store.open()
    sources, known = Sources(data.root), published_files(data)
    figures = [published_figures(data, table) for table in DEFAULT_EDGES]
    requests, waiting = [], []
    for cell in sources.in_turn({*sources.cells, *known}):
        changes = sources.changes(cell, known[cell])
        # The first is figure 8, which every cell has. The other is kept current only where it exists.
        has_stale = any(of[cell].coverage.files_hash != files_hash(known[cell]) for of in figures if cell in of)
        if not changes and not has_stale and cell in figures[0] and not _was_cut_short(context.instance, cell):
            continue
        try:
            check_cell(cell)
        except BadInputError as error:
            waiting.append(str(error))
            continue
        state = f"{cell} {inbox.signature(sorted(changes.to_read.values()))} {len(changes.removed)}"
        state = digest(f"{state} {data.publication('trace_files', cell)}")
        attempts = context.instance.get_runs_count(dg.RunsFilter(tags={STATE_TAG: state}))
        if cell in busy:
            waiting.append(f"{cell}: a run is under way.")
        elif not all(file.settled for file in changes.to_read.values()):
            waiting.append(f"{cell}: files are still being copied.")
        elif attempts >= MOST_ATTEMPTS:
            waiting.append(f"{cell}: {attempts} runs failed. See their logs, then materialise it by hand.")
        else:
            config = dg.RunConfig({"trace_files": TraceFilesConfig(wait_for_copies=True)})
            requests.append(dg.RunRequest(f"{state} {attempts}", config, tags={STATE_TAG: state}, partition_key=cell))
    if not requests:
        return dg.SensorResult(skip_reason=" ".join(waiting) or "Every cell is up to date.")
    added = cells.build_add_request([str(request.partition_key) for request in requests])
    return dg.SensorResult(requests, dynamic_partitions_requests=[added])


def _was_cut_short(instance: dg.DagsterInstance, cell: str) -> bool:
    """Whether the cell's last run was this sensor's and failed. It may have published figure 8 and drawn no chart."""
    last = instance.get_runs(dg.RunsFilter(tags={"dagster/partition": cell}), limit=1)
    return any(run.status is dg.DagsterRunStatus.FAILURE and STATE_TAG in run.tags for run in last)
