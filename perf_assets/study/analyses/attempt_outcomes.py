from perf_assets.store import Table
from perf_assets.study.analysis import CELL, OUTCOME, TIER, Analysis, Select, measured
from perf_assets.traces.plots.panels import Grid, Shares
from perf_assets.traces.plots.styles import OUTCOME_STYLES, Axis

TABLE = Table(
    "attempt_outcomes",
    "Who is evicted, and where machine hours go. An attempt lasts from a SCHEDULE to the task's next SCHEDULE or end.",
    (
        CELL,
        measured("priority", "BIGINT", "The SCHEDULE's priority."),
        TIER,
        measured("scheduling_class", "BIGINT", "0 to 3; 3 is the most sensitive to latency."),
        OUTCOME,
        measured("attempts", "BIGINT", "Attempts."),
        measured("task_hours", "DOUBLE", "Their durations inside the trace, summed."),
        measured("cpu_hours", "DOUBLE", "Requested CPU times duration, in hours of the largest machine."),
        measured("memory_hours", "DOUBLE", "The same for memory."),
    ),
)


def panels(select: Select) -> Grid:
    def shares(title: str, amount: str, column: str) -> Shares:
        points = select(f"""
            SELECT coalesce({column}::VARCHAR, 'unknown') AS x, outcome AS series, sum({amount}) AS y
            FROM rows GROUP BY {column}, outcome
            ORDER BY {"min(priority)" if column == "tier" else column}, outcome""")
        x = Axis(column.replace("_", " ").capitalize())
        return Shares(
            title, points, x, Axis(f"Share of {title.lower().replace('cpu', 'CPU')}"), OUTCOME_STYLES, "No attempts"
        )

    hours = {"Task hours": "task_hours", "CPU hours": "cpu_hours", "Memory hours": "memory_hours"}
    return [
        [shares("Attempts", "attempts", column) for column in ("tier", "priority", "scheduling_class")],
        [shares(title, amount, "tier") for title, amount in hours.items()],
    ]


ANALYSIS = Analysis(
    TABLE,
    ("instance_events",),
    "How attempts end",
    "Each bar divides its attempts, or their hours, by outcome; the total stands above it. CPU and memory are as "
    "requested, in units of the largest machine. NONE had no end. Most kills are users cancelling jobs.",
    panels,
)
