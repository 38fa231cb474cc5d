from perf_assets.store import Table
from perf_assets.study.analysis import BUCKET, CELL, OUTCOME, TIER, Analysis, Select, edge_columns, measured
from perf_assets.study.buckets import ATTEMPT_DURATION
from perf_assets.traces.plots.panels import Grid, Shares
from perf_assets.traces.plots.styles import OUTCOME_STYLES, Axis

TABLE = Table(
    "outcomes_by_duration",
    "Whether long attempts end differently.",
    (
        CELL,
        TIER,
        measured("before_trace", "BOOLEAN", "Whether they started at time 0, and so ran for longer than is known."),
        BUCKET,
        *edge_columns("_s"),
        OUTCOME,
        measured("attempts", "BIGINT", "Attempts whose duration inside the trace is in the bucket."),
    ),
)


def panels(select: Select) -> Grid:
    points = select("""
        SELECT label AS x, outcome AS series, coalesce(sum(attempts), 0) AS y
        FROM attempt_duration_buckets LEFT JOIN (FROM rows WHERE NOT before_trace) USING (bucket)
        GROUP BY bucket, label, outcome ORDER BY bucket""")
    return [
        [Shares("Attempts", points, Axis("Running time"), Axis("Share of attempts"), OUTCOME_STYLES, "No attempts")]
    ]


ANALYSIS = Analysis(
    TABLE,
    ("instance_events",),
    "How attempts end, by running time",
    "Each bar divides the attempts that started inside the trace and ran that long; their number stands above it. "
    "NONE had no end, and counts with its time so far.",
    panels,
    (ATTEMPT_DURATION,),
)
