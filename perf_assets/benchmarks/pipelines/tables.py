"""The tables of pipeline runs and their tasks. Times are on the server's clock, unless they say otherwise."""

from perf_assets.benchmarks.tables import RUN_ID
from perf_assets.store import Column, Table

PIPELINE_RUN_ID = Column("pipeline_run_id", "VARCHAR", "The pipeline run: the server's own id, where it gave one.")
_INTERVALS = ("pipeline_tasks.started_at", "pipeline_tasks.finished_at")
_KINDS = ("pipeline_tasks.kind", "pipeline_tasks.status")

PIPELINE_RUNS = Table(
    "pipeline_runs",
    "One row per pipeline run that was submitted or imported, whatever its end.",
    (
        RUN_ID,
        PIPELINE_RUN_ID,
        Column("backend", "VARCHAR", "`local`, `kfp`, `tekton` or `kfp-tekton`."),
        Column("pipeline", "VARCHAR", "The pipeline. Its copies share this name."),
        Column("name", "VARCHAR", "This run's own name."),
        Column("status", "VARCHAR", "`succeeded`, `failed`, `cancelled`, `timed_out` or `running`."),
        Column("reason", "VARCHAR", "The engine's own word for the end, or the error."),
        Column("created_at", "TIMESTAMPTZ", "When the server accepted it."),
        Column("started_at", "TIMESTAMPTZ", "When the engine started it."),
        Column("finished_at", "TIMESTAMPTZ", "When it ended."),
        Column("compile_s", "DOUBLE", "Compiling the pipeline, once for all its copies, on the client's clock."),
        Column("submit_s", "DOUBLE", "The call that created the run, on the client's clock."),
        Column("wait_s", "DOUBLE", "From that call's reply until the end was seen, on the client's clock."),
        Column("queue_s", "DOUBLE", "From `created_at` to `started_at`."),
        Column("duration_s", "DOUBLE", "The run's span, from `started_at` to `finished_at`."),
        Column("task_count", "BIGINT", "Tasks, custom ones too. Retries and skipped tasks do not count.", _KINDS),
        Column("custom_task_count", "BIGINT", "How many of them are custom tasks.", _KINDS),
        Column("skipped_task_count", "BIGINT", "Tasks that were skipped.", _KINDS),
        Column("retry_count", "BIGINT", "Attempts after a task's first.", ("pipeline_tasks.attempt",)),
        Column("task_time_s", "DOUBLE", "The sum of all attempts of all tasks.", ("pipeline_tasks.duration_s",)),
        Column("outside_tasks_s", "DOUBLE", "The part of the span in which no task ran.", _INTERVALS),
        Column("before_tasks_s", "DOUBLE", "The part of `outside_tasks_s` before the first task.", _INTERVALS),
        Column("between_tasks_s", "DOUBLE", "The part of `outside_tasks_s` in gaps between tasks.", _INTERVALS),
        Column("after_tasks_s", "DOUBLE", "The part of `outside_tasks_s` after the last task.", _INTERVALS),
    ),
)

PIPELINE_TASKS = Table(
    "pipeline_tasks",
    "One row per attempt of a task, and per skipped task.",
    (
        RUN_ID,
        PIPELINE_RUN_ID,
        Column("task", "VARCHAR", "The task's name in the pipeline. The tasks of a matrix or loop share one."),
        Column("task_run", "VARCHAR", "The engine's name for this execution of it."),
        Column("kind", "VARCHAR", "`task`, or `custom` for a Tekton custom task."),
        Column("attempt", "BIGINT", "1, and one more for each retry."),
        Column("status", "VARCHAR", "As for a run; or `skipped`; or `unknown` where only its name was found."),
        Column("reason", "VARCHAR", "The engine's own word for the end."),
        Column("started_at", "TIMESTAMPTZ", "When it started."),
        Column("finished_at", "TIMESTAMPTZ", "When it ended."),
        Column("duration_s", "DOUBLE", "From `started_at` to `finished_at`."),
    ),
)

TABLES = (PIPELINE_RUNS, PIPELINE_TASKS)
