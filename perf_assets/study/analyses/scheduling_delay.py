from perf_assets.store import Table
from perf_assets.study.analysis import BUCKET, CELL, TIER, Analysis, Select, edge_columns, measured
from perf_assets.study.buckets import DELAY
from perf_assets.traces.plots.panels import Grid, Lines
from perf_assets.traces.plots.styles import TIER_STYLES, Axis

TABLE = Table(
    "scheduling_delay",
    "The time from being ready to running, as a distribution.",
    (
        CELL,
        measured("unit", "VARCHAR", "`job` (until its first task runs), a task's `first attempt`, or a `retry`."),
        TIER,
        BUCKET,
        *edge_columns("_s"),
        measured("waits", "BIGINT", "Waits that began and ended inside the trace."),
        measured("cumulative_share", "DOUBLE", "Of the unit's and tier's waits, those below the upper edge."),
    ),
)


def panels(select: Select) -> Grid:
    def distribution(unit: str, title: str, if_empty: str) -> Lines:
        points = select(f"""
            WITH waits AS (FROM rows WHERE unit = '{unit}')
            SELECT coalesce(tier, 'unknown') AS series, edges.upper_edge AS x,
                   sum(if(waits.bucket <= edges.bucket, waits, 0)) / sum(waits) AS y
            FROM waits, delay_buckets AS edges
            WHERE edges.upper_edge IS NOT NULL GROUP BY series, x ORDER BY ALL""")
        y = Axis("Cumulative share", percent=True, domain=(0, 1))
        return Lines(title, points, Axis("Delay (s)", log=True), y, TIER_STYLES, if_empty)

    return [
        [
            distribution("job", "Jobs", "No job has both\njob and task events"),
            distribution("first attempt", "Tasks' first attempts", "No first attempts"),
            distribution("retry", "Retries", "No retries"),
        ]
    ]


ANALYSIS = Analysis(
    TABLE,
    ("instance_events", "collection_events"),
    "Scheduling delay",
    "The time from ready (ENABLE, else SUBMIT) to running, for a job until its first task runs. Shares are of the "
    "tier's waits that began and ended inside the trace; what never ran is left out.",
    panels,
    (DELAY,),
)
