from perf_assets.store import Table
from perf_assets.study.analysis import CELL, HOUR, Analysis, Select, measured
from perf_assets.traces.plots.panels import Grid, HourlyLines, Lines, Panel
from perf_assets.traces.plots.styles import FIRST, SECOND, THIRD, Axis

TABLE = Table(
    "arrivals",
    "The load on the scheduler, by the hour. A count is null where the cell's shards do not reach.",
    (
        CELL,
        HOUR,
        measured("jobs", "BIGINT", "SUBMITs of jobs, not of alloc sets. Hour 0 includes time 0."),
        measured("new_tasks", "BIGINT", "Each task's first SUBMIT."),
        measured("resubmitted_tasks", "BIGINT", "All later SUBMITs of tasks."),
    ),
)
PALETTE = {"jobs": THIRD, "new tasks": FIRST, "resubmitted tasks": SECOND}


def panels(select: Select) -> Grid:
    def pair(name: str, columns: str, if_empty: str) -> tuple[Panel, Panel]:
        counts = f"""(SELECT replace(counted, '_', ' ') AS series, hour, submits
                      FROM (UNPIVOT rows ON {columns} INTO NAME counted VALUE submits))"""
        hourly = select(f"SELECT series, hour AS x, avg(submits) AS y FROM {counts} GROUP BY ALL ORDER BY ALL")
        distribution = select(f"""
            SELECT DISTINCT series, submits AS x, cume_dist() OVER (PARTITION BY series ORDER BY submits DESC) AS y
            FROM {counts} ORDER BY ALL""")
        rate = Axis(f"{name} per hour", log=True)
        share = Axis("Share of hours", percent=True, domain=(0, 1))
        return (
            HourlyLines(f"{name} submitted", hourly, Axis("Hour", whole=True), rate, PALETTE, if_empty),
            Lines(
                f"Hours with at least so many {name.lower()}",
                distribution,
                rate,
                share,
                PALETTE,
                if_empty,
                interpolate="step-before",
            ),
        )

    jobs, tasks = pair("Jobs", "jobs", "No job events"), pair("Tasks", "new_tasks, resubmitted_tasks", "No task events")
    return list(zip(jobs, tasks, strict=True))


ANALYSIS = Analysis(
    TABLE,
    ("instance_events", "collection_events"),
    "Arrivals",
    "SUBMITs per hour and cell. Hour 0 includes all that was there before the trace began, and the last hour is cut "
    "short. Shares are of the hours that the shards reach; an hour with none has no place on a logarithmic axis.",
    panels,
)
