"""What keeps history current without anybody asking."""

import dagster as dg

from perf_assets.defs.history.assets import metric_changes
from perf_assets.defs.jobs import asset_job
from perf_assets.defs.store import StoreResource
from perf_assets.history.freshness import changes_are_current, table_versions

DOWNSTREAM = [metric_changes.key]
QUICK_SUITES = [dg.AssetKey(name) for name in ("serve", "placement_groups", "pipelines")]

detect_changes = asset_job("detect_changes", DOWNSTREAM, "Finds level shifts, and runs the gate.")
nightly_benchmarks = asset_job(
    "nightly_benchmarks",
    [*QUICK_SUITES, *DOWNSTREAM],
    "The quick suites, then the gate.",
    cpu="2",
    memory="6Gi",
)

nightly = dg.ScheduleDefinition(
    name="nightly",
    job=nightly_benchmarks,
    cron_schedule="0 2 * * *",
    execution_timezone="UTC",
    default_status=dg.DefaultScheduleStatus.STOPPED,
    description="Runs the quick suites and the gate at 02:00 UTC.",
)


@dg.sensor(job=detect_changes, default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=10)
def outdated_changes(context: dg.SensorEvaluationContext, store: StoreResource) -> dg.RunRequest | dg.SkipReason:
    """Keeps `metric_changes` current.

    It watches the tables rather than materialisations, of which a failed run or a call from Python leaves none.
    """
    status = dg.DagsterRunStatus
    if context.instance.get_runs(dg.RunsFilter(statuses=[status.QUEUED, status.STARTING, status.STARTED]), limit=1):
        return dg.SkipReason("Waiting for other runs, which may add results.")
    with store.open().connect() as connection:
        if changes_are_current(connection):
            return dg.SkipReason("metric_changes is current.")
        state = repr((sorted(table_versions(connection).items()), store.open().publication("metric_changes")))
    if state == context.cursor:
        return dg.SkipReason("The last run for these results did not finish. Materialize metric_changes to try again.")
    context.update_cursor(state)
    return dg.RunRequest()
