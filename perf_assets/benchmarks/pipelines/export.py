"""The 15-column CSV of kfp-tekton's performance test."""

import io
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from perf_assets.errors import BadInputError
from perf_assets.store import Store
from perf_assets.text import write_csv

HEADER = (
    *("Pipeline", "Status", "Compile_Time", "Submit_Time", "Run_Time", "Num_TaskRuns", "Num_Runs"),
    *("Total_TaskRun_Time", "Total_Run_Time", "Total_Time_Spent_On_Tasks", "Time_Spent_Outside_Of_Tasks"),
    *("Average_Taskrun_Time", "Average_RunCR_Time", "Total_Number_Of_Tasks", "Average_Time_Spent_Outside_Of_Tasks"),
)

LATEST = """
SELECT DISTINCT run_id FROM pipeline_runs WHERE publication_id = (
    SELECT arg_max(publication_id, published_at) FROM lineage SEMI JOIN pipeline_runs USING (publication_id)
)
"""
ROWS = """
SELECT runs.*, coalesce(custom.seconds, 0) AS custom_task_time_s
FROM pipeline_runs AS runs
LEFT JOIN (
    SELECT run_id, pipeline_run_id, sum(duration_s) AS seconds FROM pipeline_tasks WHERE kind = 'custom' GROUP BY ALL
) AS custom USING (run_id, pipeline_run_id)
WHERE $everything OR list_contains($run_ids::VARCHAR[], run_id)
ORDER BY created_at, started_at, name
"""


def latest_run_ids(store: Store) -> list[str]:
    """Of the last benchmark or import that had pipeline runs. An import has one for each PipelineRun."""
    return [row["run_id"] for row in store.query(LATEST)]


def pipelines_csv(
    store: Store, run_ids: Sequence[str] = (), *, everything: bool = False, separator: str = ",", seconds: bool = False
) -> str:
    run_ids = run_ids or latest_run_ids(store)
    runs = store.query(ROWS, {"everything": everything, "run_ids": list(run_ids)})
    if missing := set(run_ids) - {run["run_id"] for run in runs}:
        listing = "perf-assets sql 'SELECT DISTINCT run_id FROM pipeline_runs'"
        raise BadInputError(f"There are no pipeline runs of {min(missing)!r}. These have some: {listing}")
    if not runs:
        raise BadInputError("There are no pipeline runs yet. Run `perf-assets bench pipelines`, or import some.")
    out = io.StringIO()
    write_csv(out, HEADER, (_row(run, seconds) for run in runs), separator)
    return out.getvalue()


def _row(run: dict[str, Any], seconds: bool) -> list[object]:
    def time(value: float | None, per: int | None = 1) -> object:
        if value is None:
            return None
        value = value / per if per else 0.0
        return round(value, 6) if seconds else _clock(timedelta(seconds=value))

    tasks, custom = run["task_count"], run["custom_task_count"]
    total, outside = run["task_time_s"], run["outside_tasks_s"]
    ordinary = None if tasks is None else tasks - custom
    custom_s = None if total is None else run["custom_task_time_s"]
    ordinary_s = None if total is None else max(total - custom_s, 0)
    return [
        *(run["name"], run["status"].title()),
        *(time(run["compile_s"]), time(run["submit_s"]), time(run["duration_s"])),
        *(ordinary, custom, time(ordinary_s), time(custom_s), time(total), time(outside)),
        *(time(ordinary_s, ordinary), time(custom_s, custom), tasks, time(outside, tasks) if tasks else None),
    ]


def _clock(span: timedelta) -> str:
    """As Python prints a timedelta, but with hours going past 24 in place of `1 day, `."""
    hours, rest = divmod(span, timedelta(hours=1))
    return f"{hours}{str(rest)[1:]}"
