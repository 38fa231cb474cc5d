from perf_assets.store import Table
from perf_assets.study.analysis import CELL, Analysis, Select, measured
from perf_assets.traces.plots.panels import Bars, Bubbles, Grid
from perf_assets.traces.plots.styles import Axis

TABLE = Table(
    "machine_shapes",
    "The machines, each once under its last known capacity, and the time that they were away.",
    (
        CELL,
        measured("cpu", "DOUBLE", "Of the largest machine; null if it was never given."),
        measured("memory", "DOUBLE", "The same for memory."),
        measured("machines", "BIGINT", "Machines."),
        measured("absences", "BIGINT", "REMOVEs that an ADD follows."),
        measured("never_returned", "BIGINT", "Machines whose last REMOVE no ADD follows. They add no away time."),
        measured("away_hours", "DOUBLE", "The absences' durations, summed."),
        measured("machine_hours", "DOUBLE", "From each machine's first event to the table's last, summed."),
        measured("away_share", "DOUBLE", "`away_hours` over `machine_hours`."),
    ),
)
MOST_BARS = 6


def panels(select: Select) -> Grid:
    shapes = select(
        "SELECT cpu AS x, memory AS y, sum(machines) AS total FROM rows WHERE cpu > 0 GROUP BY ALL ORDER BY ALL"
    )
    away = select(f"""
        SELECT coalesce(format('{{:.2g}}/{{:.2g}}', cpu, memory), 'unknown') AS x,
               sum(away_hours) / sum(machine_hours) AS y, sum(machines) AS total
        FROM rows WHERE machine_hours > 0 GROUP BY x ORDER BY total DESC, x LIMIT {MOST_BARS}""")
    largest = max([1, *(max(shape["x"], shape["y"]) for shape in shapes)])
    cpu, memory = Axis("CPU", domain=(0, 1.25 * largest)), Axis("Memory", domain=(0, 1.1 * largest))
    share = Axis("Share of machine time", percent=True)
    return [
        [
            Bubbles("Machines by shape", shapes, cpu, memory, if_empty="No machine capacities"),
            Bars("Time away", away, Axis("CPU/memory"), share, if_empty="No machine events\nafter the first"),
        ]
    ]


ANALYSIS = Analysis(
    TABLE,
    ("machine_events",),
    "Machines",
    "Each machine counts once, under its last known capacity, relative to the largest. Time away, for the "
    f"{MOST_BARS} commonest shapes, is that of the absences that end, as a share of the time from each machine's first "
    "event to the table's last. Numbers are machines.",
    panels,
)
