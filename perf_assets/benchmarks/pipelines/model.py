"""A pipeline run as every backend reports it, and its rows in the tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from perf_assets.benchmarks.pipelines.phases import Idle, TaskPhases, critical_seconds, idle_time, task_phases
from perf_assets.benchmarks.pipelines.tables import PIPELINE_RUNS, PIPELINE_TASKS, WATCH
from perf_assets.store import Rows, Table

Status = Literal["succeeded", "failed", "cancelled", "timed_out", "running"]
Kind = Literal["task", "custom", "pipeline"]
Row = dict[str, Any]


@dataclass(frozen=True)
class Task:
    """One attempt of a task."""

    task: str
    status: Status | Literal["skipped", "unknown"]
    started_at: datetime | None = None
    finished_at: datetime | None = None
    attempt: int = 1
    kind: Kind = "task"
    task_run: str | None = None
    reason: str | None = None
    after: tuple[str, ...] | None = None
    """The `task` or `task_run` of those that it waits for. None where the engine does not say."""
    pod: str | None = None
    pod_created_at: datetime | None = None
    steps_started_at: datetime | None = None
    steps_finished_at: datetime | None = None
    steps_source: Literal["steps", "pod", "task"] = "steps"
    """`pod` or `task` where the engine records nothing finer, so that the whole attempt stands for its steps."""

    @property
    def duration_s(self) -> float | None:
        return seconds_between(self.started_at, self.finished_at)


@dataclass(frozen=True)
class PipelineRun:
    pipeline_run_id: str
    status: Status
    backend: str = ""
    pipeline: str = ""
    name: str = ""
    reason: str | None = None
    created_at: datetime | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    compile_s: float | None = None
    submit_s: float | None = None
    wait_s: float | None = None
    tasks: tuple[Task, ...] | None = None
    """None where the engine did not say which tasks there were."""
    submitted_at: datetime | None = None
    level: str | None = None
    watched: "PipelineRun | None" = None
    """The same run with the same tasks, timed by the arrival of watch events."""

    @property
    def start(self) -> datetime | None:
        return self.started_at or self.created_at

    @property
    def duration_s(self) -> float | None:
        return seconds_between(self.start, self.finished_at)

    @cached_property
    def timed_tasks(self) -> tuple[Task, ...] | None:
        """None if any is missing or out of date: a sum over the rest would pass for the whole."""
        missing = ("unknown", "running") if self.status == "succeeded" else ("unknown",)
        return None if any(task.status in missing for task in self.tasks or ()) else self.tasks

    @property
    def idle(self) -> Idle | None:
        """The parts of its span in which no task ran."""
        start, span, tasks = self.start, self.duration_s, self.timed_tasks
        if start is None or span is None or tasks is None:
            return None
        intervals = []
        for task in tasks:
            if task.started_at and (end := self.finished_at if task.status == "running" else task.finished_at):
                intervals.append(((task.started_at - start).total_seconds(), (end - start).total_seconds()))
        return idle_time(intervals, span)

    @cached_property
    def phases(self) -> dict[int, TaskPhases]:
        """By position in `tasks`."""
        return task_phases(self.tasks, self.start) if self.tasks and self.start else {}

    @property
    def has_all_steps(self) -> bool:
        """Whether the steps of every task that ran are known."""
        ran = sum(task.status != "skipped" for task in self.tasks or ())
        return self.timed_tasks is not None and ran == sum(bool(each.intervals) for each in self.phases.values())


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    return max((end - start).total_seconds(), 0.0) if start and end else None


def with_skipped(run: PipelineRun, declared: Iterable[str]) -> PipelineRun:
    """Adds a skipped task for each of `declared` that an ended run does not mention."""
    if run.status == "running" or run.tasks is None:
        return run
    seen = {task.task for task in run.tasks}
    return replace(
        run, tasks=(*run.tasks, *(Task(name, "skipped") for name in dict.fromkeys(declared) if name not in seen))
    )


def run_row(run: PipelineRun) -> Row:
    """A row of `pipeline_runs` without its `run_id`. What the engine did not report is left out."""
    row = vars(run) | {"queue_s": seconds_between(run.created_at, run.started_at)} | _run_times(run)
    if (tasks := run.tasks) is not None:
        counted = [task for task in tasks if task.attempt == 1 and task.status != "skipped"]
        row["task_count"] = len(counted)
        row["custom_task_count"] = sum(task.kind == "custom" for task in counted)
        row["skipped_task_count"] = sum(task.status == "skipped" for task in tasks)
        row["retry_count"] = sum(task.attempt > 1 for task in tasks)
    if run.timed_tasks is not None and all(task.finished_at for task in run.timed_tasks if task.started_at):
        row["task_time_s"] = sum(task.duration_s or 0.0 for task in run.timed_tasks)
    if run.watched:
        row |= _on_watch_clock(_run_times(run.watched))
    return _columns_of(PIPELINE_RUNS, row)


def _run_times(run: PipelineRun) -> Row:
    times = {"duration_s": (span := run.duration_s)}
    if idle := run.idle:
        times["outside_tasks_s"] = sum(idle)
        times |= {f"{part}_tasks_s": seconds for part, seconds in idle._asdict().items()}
    if span is not None and run.has_all_steps:
        phases = run.phases.values()
        times["overhead_s"] = sum(idle_time((task.intervals["steps"] for task in phases), span))
        times |= {f"critical_{phase}_s": seconds for phase, seconds in critical_seconds(phases, span).items()}
    return times


def task_rows(run: PipelineRun) -> Iterator[Row]:
    """Its rows of `pipeline_tasks`, without their ids."""
    for position, task in enumerate(run.tasks or ()):
        row = vars(task) | {"duration_s": task.duration_s} | _task_times(run, position)
        if "steps_s" not in row:
            del row["steps_source"]
        if run.watched:
            row |= _on_watch_clock(_task_times(run.watched, position))
        yield _columns_of(PIPELINE_TASKS, row)


def _task_times(run: PipelineRun, position: int) -> Row:
    if (phases := run.phases.get(position)) is None:
        return {}
    seconds = {f"{phase}_s": end - begin for phase, (begin, end) in phases.intervals.items()}
    # Until a run has ended, any task may yet turn out to be the last.
    is_critical = phases.is_critical if run.finished_at and run.timed_tasks is not None else None
    return {"ready_s": phases.ready, "is_critical": is_critical, **seconds}


def _on_watch_clock(times: Row) -> Row:
    return {WATCH + name: round(value, 3) if type(value) is float else value for name, value in times.items()}


def _columns_of(table: Table, row: Row) -> Row:
    return {column.name: row[column.name] for column in table.columns if column.name in row}


def pipeline_rows(runs: Iterable[tuple[str, PipelineRun]]) -> dict[Table, Rows]:
    """The rows of both tables, from pairs of a benchmark run's id and a pipeline run."""
    of_runs: list[Row] = []
    of_tasks: list[Row] = []
    for run_id, run in runs:
        ids = {"run_id": run_id, "pipeline_run_id": run.pipeline_run_id}
        of_runs.append(ids | run_row(run))
        of_tasks += (ids | row for row in task_rows(run))
    return {PIPELINE_RUNS: of_runs, PIPELINE_TASKS: of_tasks}
