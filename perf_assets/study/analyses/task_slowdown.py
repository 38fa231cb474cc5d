from perf_assets.store import Table
from perf_assets.study.analysis import CELL, TIER, Analysis, Select, measured
from perf_assets.traces.plots.panels import Bars, Grid
from perf_assets.traces.plots.styles import Axis

TABLE = Table(
    "task_slowdown",
    "What retries cost a task that finishes: its response time over all attempts, divided by that of the last.",
    (
        CELL,
        measured("priority", "BIGINT", "That of the task's first event."),
        TIER,
        measured("tasks", "BIGINT", "Tasks that were submitted and finished inside the trace."),
        measured("mean_slowdown", "DOUBLE", "The mean of the tasks' ratios, not a ratio of means."),
        measured("slowed_tasks", "BIGINT", "Those whose slowdown is above 1."),
        measured("mean_response_s", "DOUBLE", "Waiting and running, over all of a task's attempts."),
        measured("mean_last_response_s", "DOUBLE", "From the last SUBMIT to the FINISH."),
    ),
)


def panels(select: Select) -> Grid:
    def bars(title: str, amount: str, y: Axis) -> Bars:
        points = select(f"""
            SELECT coalesce(priority::VARCHAR, 'unknown') AS x, sum({amount}) / sum(tasks) AS y, sum(tasks) AS total
            FROM rows GROUP BY priority ORDER BY priority""")
        return Bars(title, points, Axis("Priority"), y, if_empty="No finished tasks")

    return [
        [
            bars("Slowdown", "mean_slowdown * tasks", Axis("Mean slowdown")),
            bars("Tasks slowed", "slowed_tasks", Axis("Share of tasks", percent=True)),
        ]
    ]


ANALYSIS = Analysis(
    TABLE,
    ("instance_events",),
    "Slowdown of tasks that finish",
    "Slowdown is a task's time waiting and running over all attempts, divided by that of its last; 1 is none. Both "
    "panels are of the tasks that were submitted and finished inside the trace, whose number stands above each bar.",
    panels,
)
