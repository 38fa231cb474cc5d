"""Finding level shifts, gating on them, and what people decide about them."""

import dagster as dg

from perf_assets.defs.history.changes import metric_changes
from perf_assets.defs.history.decisions import accepted_shifts, metric_directions
from perf_assets.defs.jobs import asset_job

QUICK_SUITES = [dg.AssetKey(name) for name in ("serve", "placement_groups", "pipelines")]

nightly = dg.ScheduleDefinition(
    name="nightly",
    job=asset_job(
        "nightly_benchmarks",
        QUICK_SUITES,
        "The quick suites. The gate follows by itself, also if one of them fails.",
        cpu="2",
        memory="6Gi",
    ),
    cron_schedule="0 2 * * *",
    execution_timezone="UTC",
    default_status=dg.DefaultScheduleStatus.STOPPED,
    description="Runs the quick suites at 02:00 UTC.",
)

# The decisions' jobs leave out the gate: if a mistyped one failed, the UI would show the gate as skipped.
definitions = dg.Definitions(
    assets=[metric_changes, accepted_shifts, metric_directions],
    jobs=[
        asset_job("detect_changes", [metric_changes], "Finds level shifts, and runs the gate."),
        asset_job("accept", [accepted_shifts], "Accepts the regressions of a revision, or undoes that."),
        asset_job("set_direction", [metric_directions], "Says which way is better for a metric."),
    ],
    schedules=[nightly],
)
