from perf_assets.store import Table
from perf_assets.study.analysis import BUCKET, CELL, Analysis, Select, edge_columns, measured
from perf_assets.study.buckets import JOB_DURATION, JOB_SIZE, JOB_SPREAD, Buckets
from perf_assets.traces.plots.panels import Grid, Shares
from perf_assets.traces.plots.styles import OUTCOME_STYLES, Axis

TABLE = Table(
    "job_outcomes",
    "How jobs end, by size, duration and spread over machines. A job counts once under each measure that it has.",
    (
        CELL,
        measured("measure", "VARCHAR", "`tasks`, `duration_s` or `machines_per_task`."),
        BUCKET,
        *edge_columns(),
        measured("outcome", "VARCHAR", "The job's last end if no SUBMIT or SCHEDULE follows, else `NONE`."),
        measured("jobs", "BIGINT", "Jobs."),
        measured("share", "DOUBLE", "The outcome's part of all jobs in the bucket."),
    ),
)


def panels(select: Select) -> Grid:
    def shares(title: str, measure: str, buckets: Buckets, x: str, if_empty: str) -> Shares:
        points = select(f"""
            SELECT label AS x, outcome AS series, coalesce(sum(jobs), 0) AS y
            FROM {buckets.name}_buckets LEFT JOIN (FROM rows WHERE measure = '{measure}') USING (bucket)
            GROUP BY bucket, label, outcome ORDER BY bucket""")
        return Shares(title, points, Axis(x), Axis("Share of jobs"), OUTCOME_STYLES, if_empty)

    no_tasks = "No job has both\njob and task events"
    return [
        [
            shares("By size", "tasks", JOB_SIZE, "Tasks", no_tasks),
            shares("By duration", "duration_s", JOB_DURATION, "Running time", "No job ran and ended"),
            shares("By spread", "machines_per_task", JOB_SPREAD, "Machines per task", no_tasks + "\nof several tasks"),
        ]
    ]


ANALYSIS = Analysis(
    TABLE,
    ("instance_events", "collection_events"),
    "How jobs end",
    "Each bar divides its jobs by outcome; their number stands above it. Size is of the jobs that have task events, "
    "duration of those that ran and ended, and spread of those with two or more placed tasks.",
    panels,
    (JOB_SIZE, JOB_DURATION, JOB_SPREAD),
)
