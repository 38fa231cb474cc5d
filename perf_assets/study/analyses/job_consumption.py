from perf_assets.store import Column, Table
from perf_assets.study.analysis import CELL, Analysis, Select, measured
from perf_assets.study.buckets import TOP_JOBS
from perf_assets.traces.plots.panels import Grid, Lines
from perf_assets.traces.plots.styles import FIRST, SECOND, Axis

TABLE = Table(
    "job_consumption",
    "How much the largest jobs use: each job's usage over time, ranked for each resource.",
    (
        CELL,
        Column("resource", "VARCHAR", "`cpu` or `memory`."),
        Column("top_share", "DOUBLE", "The largest jobs, as a share of all that have usage: 0.01 is the top 1 %."),
        measured("jobs", "BIGINT", "How many that is, rounded up."),
        measured("hours", "DOUBLE", "What they used, in hours of the largest machine."),
        measured("share", "DOUBLE", "Their part of what all jobs used."),
        measured("least_hours", "DOUBLE", "What the smallest of them used: at 0.5 the median, at 0.01 the p99."),
    ),
)
PALETTE = {"CPU": FIRST, "memory": SECOND}


def panels(select: Select) -> Grid:
    def lines(title: str, column: str, y: Axis) -> Lines:
        points = select(f"""
            SELECT replace(resource, 'cpu', 'CPU') AS series, top_share AS x, avg({column}) AS y
            FROM rows WHERE {column} IS NOT NULL AND top_share * (SELECT min(jobs) FROM rows WHERE top_share = 1) >= 1
            GROUP BY ALL ORDER BY ALL""")
        x = Axis("Largest jobs, of all", log=True, percent=True)
        return Lines(title, points, x, y, PALETTE, "No usage", has_markers=True)

    return [
        [
            lines(
                "Usage of the largest jobs together", "share", Axis("Share of all usage", percent=True, domain=(0, 1))
            ),
            lines("Usage of the smallest among them", "least_hours", Axis("Machine hours", log=True)),
        ]
    ]


ANALYSIS = Analysis(
    TABLE,
    ("instance_usage", "instance_events"),
    "Usage of the largest jobs",
    "Jobs are ranked by their usage over time, in hours of the largest machine. Shares are of the jobs that have usage "
    "rows, and of all that these used. Several cells are averaged.",
    panels,
    (TOP_JOBS,),
)
