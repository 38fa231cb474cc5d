"""A pipeline run as every backend reports it, and the arithmetic of where its time went."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal, NamedTuple

from perf_assets.benchmarks.pipelines.tables import PIPELINE_RUNS, PIPELINE_TASKS
from perf_assets.store import Rows, Table

Status = Literal["succeeded", "failed", "cancelled", "timed_out", "running"]


@dataclass(frozen=True)
class Task:
    """One attempt of a task."""

    task: str
    status: Status | Literal["skipped", "unknown"]
    started_at: datetime | None = None
    finished_at: datetime | None = None
    attempt: int = 1
    kind: Literal["task", "custom"] = "task"
    task_run: str | None = None
    reason: str | None = None

    @property
    def duration_s(self) -> float | None:
        return seconds_between(self.started_at, self.finished_at)


class Idle(NamedTuple):
    """The seconds of a run in which no task ran."""

    before: float
    between: float
    after: float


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

    @property
    def duration_s(self) -> float | None:
        return seconds_between(self.started_at or self.created_at, self.finished_at)

    @property
    def timed_tasks(self) -> tuple[Task, ...] | None:
        """None if any is missing: a sum over the rest would pass for the whole."""
        return None if any(task.status == "unknown" for task in self.tasks or ()) else self.tasks

    @property
    def idle(self) -> Idle | None:
        start, span, tasks = self.started_at or self.created_at, self.duration_s, self.timed_tasks
        if start is None or span is None or tasks is None:
            return None

        def offset(moment: datetime | None) -> float:
            # A task can outlive a cancelled run, and a node's clock can be off.
            return span if moment is None else min(max((moment - start).total_seconds(), 0), span)

        intervals = sorted(
            (offset(task.started_at), offset(task.finished_at))
            for task in tasks
            if task.started_at and (task.finished_at or task.status == "running")
        )
        before = busy_until = intervals[0][0] if intervals else span
        between = 0.0
        for begin, end in intervals:
            between += max(begin - busy_until, 0)
            busy_until = max(busy_until, begin, end)
        return Idle(before, between, span - busy_until)


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    return max((end - start).total_seconds(), 0.0) if start and end else None


def with_skipped(run: PipelineRun, declared: Iterable[str]) -> PipelineRun:
    """For an engine that says nothing of the tasks that it passed over."""
    if run.status == "running" or run.tasks is None:
        return run
    seen = {task.task for task in run.tasks}
    return replace(
        run, tasks=(*run.tasks, *(Task(name, "skipped") for name in dict.fromkeys(declared) if name not in seen))
    )


def run_row(run: PipelineRun) -> dict[str, Any]:
    """A row of `pipeline_runs` without its `run_id`. What the engine did not report is left out."""
    row: dict[str, Any] = vars(run) | {
        "queue_s": seconds_between(run.created_at, run.started_at),
        "duration_s": run.duration_s,
    }
    del row["tasks"]
    if (tasks := run.tasks) is not None:
        counted = [task for task in tasks if task.attempt == 1 and task.status != "skipped"]
        row["task_count"] = len(counted)
        row["custom_task_count"] = sum(task.kind == "custom" for task in counted)
        row["skipped_task_count"] = sum(task.status == "skipped" for task in tasks)
        row["retry_count"] = sum(task.attempt > 1 for task in tasks)
    if run.timed_tasks is not None:
        row["task_time_s"] = sum(task.duration_s or 0.0 for task in run.timed_tasks)
    if idle := run.idle:
        row["outside_tasks_s"] = sum(idle)
        row |= {f"{part}_tasks_s": seconds for part, seconds in idle._asdict().items()}
    return row


def pipeline_rows(runs: Iterable[tuple[str, PipelineRun]]) -> dict[Table, Rows]:
    """The rows of both tables, from pairs of a benchmark run's id and a pipeline run."""
    run_rows: list[dict[str, Any]] = []
    task_rows: list[dict[str, Any]] = []
    for run_id, run in runs:
        ids = {"run_id": run_id, "pipeline_run_id": run.pipeline_run_id}
        run_rows.append(ids | run_row(run))
        task_rows += (ids | vars(task) | {"duration_s": task.duration_s} for task in run.tasks or ())
    return {PIPELINE_RUNS: run_rows, PIPELINE_TASKS: task_rows}
