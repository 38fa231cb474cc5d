"""The tables of the `pipelines` suite. Times are on the server's clock, unless they say otherwise."""

from perf_assets.benchmarks.tables import RUN_ID
from perf_assets.store import Column, Table

PIPELINE_RUN_ID = Column("pipeline_run_id", "VARCHAR", "The pipeline run: the server's own id, where it gave one.")
_INTERVALS = ("pipeline_tasks.started_at", "pipeline_tasks.finished_at")
_KINDS = ("pipeline_tasks.kind", "pipeline_tasks.status")
WATCH = "watch_"
"""Begins the name of each column that is timed by the arrival of watch events."""


def _on_both_clocks(*columns: Column) -> tuple[Column, ...]:
    return *columns, *(_watched(column.name, column.type) for column in columns)


def _watched(name: str, kind: str = "DOUBLE") -> Column:
    return Column(WATCH + name, kind, f"`{name}` by the arrival of watch events, to the millisecond.")


def _critical(phase: str, what: str) -> Column:
    return Column(f"critical_{phase}_s", "DOUBLE", f"On the critical path, {what}.", (f"pipeline_tasks.{phase}_s",))


PIPELINE_RUNS = Table(
    "pipeline_runs",
    "One row per pipeline run that was submitted or imported, whatever its end.",
    (
        RUN_ID,
        PIPELINE_RUN_ID,
        Column("backend", "VARCHAR", "`local`, `kfp`, `tekton`, `kfp-tekton` or `argo`."),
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
        *_on_both_clocks(
            Column("overhead_s", "DOUBLE", "The span less the union of its tasks' steps.", ("pipeline_tasks.steps_s",)),
            _critical("controller", "waiting for the controller. The four phases add up to the span"),
            _critical("pod_start", "starting pods"),
            _critical("steps", "running steps"),
            _critical("notice", "waiting for the ends of steps, and of the run, to be noticed"),
        ),
        Column("watch_duration_s", "DOUBLE", "From the watch event of its creation to that of its end."),
        _watched("outside_tasks_s"),
        _watched("between_tasks_s"),
        Column("submitted_at", "TIMESTAMPTZ", "When the call that created it began, on the client's clock."),
        Column("level", "VARCHAR", "In a sweep, its `level` in `pipeline_loads`."),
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
        Column("kind", "VARCHAR", "`task`; `custom` for one without a pod; `pipeline` for a nested run."),
        Column("attempt", "BIGINT", "1, and one more for each retry."),
        Column("status", "VARCHAR", "As for a run; or `skipped`; or `unknown` where only its name was found."),
        Column("reason", "VARCHAR", "The engine's own word for the end."),
        Column("started_at", "TIMESTAMPTZ", "When it started."),
        Column("finished_at", "TIMESTAMPTZ", "When it ended."),
        Column("duration_s", "DOUBLE", "From `started_at` to `finished_at`."),
        Column("pod", "VARCHAR", "Its pod, where known."),
        Column("steps_source", "VARCHAR", "`steps`; or `pod` or `task`, where only that span stands for `steps_s`."),
        *_on_both_clocks(
            Column("ready_s", "DOUBLE", "From the run's start to the end of the last task that it waited for."),
            Column("controller_s", "DOUBLE", "From then to its pod's creation or, without the pod, to `started_at`."),
            Column("pod_start_s", "DOUBLE", "From then to its first step's start."),
            Column("steps_s", "DOUBLE", "From the first step's start to the last one's end."),
            Column("notice_s", "DOUBLE", "From then to `finished_at`."),
            Column("is_critical", "BOOLEAN", "Whether it is on the chain of tasks that the run's end waited for."),
        ),
    ),
)

PIPELINE_LOADS = Table(
    "pipeline_loads",
    "One row per level of a sweep. Times are means over the runs that succeeded.",
    (
        RUN_ID,
        Column("level", "VARCHAR", "Such as `c16` for 16 runs at a time, or `r30` for 30 arrivals a minute."),
        Column("concurrency", "BIGINT", "Runs at a time."),
        Column("rate", "DOUBLE", "Arrivals a minute."),
        Column("runs", "BIGINT", "Runs that were submitted."),
        Column("succeeded", "BIGINT", "How many of them succeeded."),
        Column("runs_per_minute", "DOUBLE", "Runs that succeeded in a minute, on the client's clock."),
        Column("is_saturated", "BOOLEAN", "Whether the engine had stopped keeping up at this or a lower level."),
        Column("clock", "VARCHAR", "Of the times that follow: `watch` if every run has them, else `server`."),
        Column("duration_s", "DOUBLE", "A run's span.", ("pipeline_runs.duration_s",)),
        Column("overhead_s", "DOUBLE", "The span less the union of its steps.", ("pipeline_runs.overhead_s",)),
        _critical("controller", "waiting for the controller"),
        _critical("pod_start", "starting pods"),
        _critical("steps", "running steps"),
        _critical("notice", "waiting to be noticed"),
    ),
)

PIPELINE_SERVERS = Table(
    "pipeline_servers",
    "One row per reading of a Prometheus page during a benchmark. What a page does not have is null.",
    (
        RUN_ID,
        Column("server", "VARCHAR", "The name that the page was given."),
        Column("sampled_at", "TIMESTAMPTZ", "When it was read, on the client's clock."),
        Column("cpu_cores", "DOUBLE", "CPU seconds per second since the reading before."),
        Column("memory_mb", "DOUBLE", "Resident memory."),
        Column("queue_depth", "DOUBLE", "Items waiting in all its work queues."),
        Column("request_latency_ms", "DOUBLE", "The mean of the requests since the reading before, without watches."),
    ),
)

TABLES = (PIPELINE_RUNS, PIPELINE_TASKS, PIPELINE_LOADS, PIPELINE_SERVERS)
