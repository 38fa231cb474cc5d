from perf_assets.store import Table
from perf_assets.study.analysis import CELL, Analysis, Select, measured
from perf_assets.traces.plots.panels import Grid, Lines
from perf_assets.traces.plots.styles import OUTCOME_STYLES, Axis

TABLE = Table(
    "task_retries",
    "Ends per task, and how tasks fare after them. Every task counts once under each `event`.",
    (
        CELL,
        measured("event", "VARCHAR", "The end that is counted: `EVICT`, `FAIL`, `FINISH`, `KILL` or `ANY`."),
        measured("times", "BIGINT", "How often the task had that end."),
        measured("last_end", "VARCHAR", "The task's last end, final or not; `NONE` if it has none."),
        measured("outcome", "VARCHAR", "Its last end if no SUBMIT or SCHEDULE follows, else `NONE`."),
        measured("tasks", "BIGINT", "Tasks."),
    ),
)
MOST_TIMES = 10
LEAST_TASKS = 10


def panels(select: Select) -> Grid:
    ends = select("""
        SELECT event AS series, times AS x,
               sum(sum(tasks)) OVER (PARTITION BY event ORDER BY times DESC)
               / sum(sum(tasks)) OVER (PARTITION BY event) AS y
        FROM rows WHERE event IN ('EVICT', 'FAIL', 'KILL') GROUP BY event, times ORDER BY ALL""")
    finished = select(f"""
        SELECT event AS series, k AS x, sum(if(outcome = 'FINISH', tasks, 0)) / sum(tasks) AS y
        FROM rows JOIN range({MOST_TIMES + 1}) AS counts(k) ON times >= k
        WHERE event IN ('EVICT', 'FAIL', 'KILL') AND outcome <> 'NONE'
        GROUP BY event, k HAVING sum(tasks) >= {LEAST_TASKS} ORDER BY ALL""")
    times = "k, ends of that kind"
    return [
        [
            Lines(
                "At least k ends",
                ends,
                Axis(times, log=True),
                Axis("Share of all tasks", log=True, percent=True),
                OUTCOME_STYLES,
                "No tasks",
                interpolate="step-before",
                has_markers=True,
            ),
            Lines(
                "Finished after at least k ends",
                finished,
                Axis(times, whole=True, domain=(0, MOST_TIMES)),
                Axis("Share of ended tasks", percent=True, domain=(0, 1)),
                OUTCOME_STYLES,
                "Too few ended tasks",
                has_markers=True,
            ),
        ]
    ]


ANALYSIS = Analysis(
    TABLE,
    ("instance_events",),
    "Retries of tasks",
    "The share of all tasks with at least k ends of a kind; and of such tasks whose last end was final, the share that "
    f"finished, where there are {LEAST_TASKS} or more.",
    panels,
)
