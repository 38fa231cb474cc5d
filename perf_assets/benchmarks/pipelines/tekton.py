"""Reads Tekton's objects, of v1, v1beta1 or v1alpha1, whether they come from a server or from a file."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

import msgspec
from msgspec import field

from perf_assets.benchmarks.pipelines.kubernetes import (
    ContainerState,
    Fields,
    KubernetesObject,
    Pod,
    Reference,
    Time,
    first_to_last,
)
from perf_assets.benchmarks.pipelines.model import Kind, PipelineRun, Status, Task

CANCELLED = {
    *("Cancelled", "CancelledRunFinally", "StoppedRunFinally"),
    *("PipelineRunCancelled", "TaskRunCancelled", "CustomRunCancelled", "RunCancelled"),
}
TIMED_OUT = {"PipelineRunTimeout", "TaskRunTimeout", "CustomRunTimedOut", "RunTimedOut"}
KINDS: dict[str, Kind] = {"PipelineRun": "pipeline", "TaskRun": "task", "CustomRun": "custom", "Run": "custom"}
RUN_LABEL, TASK_LABEL = "tekton.dev/pipelineRun", "tekton.dev/pipelineTask"


def failure(reason: str | None) -> Status:
    return "cancelled" if reason in CANCELLED else "timed_out" if reason in TIMED_OUT else "failed"


class Condition(Fields):
    type: str = ""
    status: str | bool = "Unknown"
    """YAML reads an unquoted True as a boolean."""
    reason: str | None = None
    last_transition_time: Time = None


class Embedded(Fields):
    pipeline_task_name: str | None = None
    status: "State | None" = None


class _PipelineTask(Fields):
    name: str = ""
    run_after: list[str] | None = None
    params: Any = None
    when: Any = None
    matrix: Any = None

    @property
    def after(self) -> tuple[str, ...]:
        """Using a task's result also waits for it."""
        uses = re.findall(r"\$\(tasks\.([\w-]+)\.results", str((self.params, self.when, self.matrix)))
        return (*(self.run_after or ()), *uses)


class _PipelineSpec(Fields):
    tasks: list[_PipelineTask] | None = None
    final_tasks: list[_PipelineTask] | None = field(default=None, name="finally")

    @property
    def dependencies(self) -> dict[str, tuple[str, ...]]:
        ordinary = {task.name: task.after for task in self.tasks or ()}
        return ordinary | {task.name: tuple(ordinary) for task in self.final_tasks or ()}


class State(Fields):
    conditions: list[Condition] | None = None
    start_time: Time = None
    completion_time: Time = None
    pod_name: str | None = None
    steps: list[ContainerState] | None = None
    retries_status: "list[State] | None" = None
    pipeline_spec: _PipelineSpec | None = None
    child_references: list[Reference] | None = None
    skipped_tasks: list[Reference] | None = None
    task_runs: dict[str, Embedded] | None = None
    runs: dict[str, Embedded] | None = None

    @property
    def condition(self) -> Condition:
        return next((each for each in self.conditions or () if each.type == "Succeeded"), Condition())

    @property
    def outcome(self) -> Status:
        """The status decides, not the reason: a run whose reason is Cancelled may still be stopping."""
        status, reason = str(self.condition.status), self.condition.reason
        if status != "False":
            return "succeeded" if status == "True" else "running"
        return failure(reason)

    @property
    def finished_at(self) -> datetime | None:
        return None if self.outcome == "running" else self.completion_time or self.condition.last_transition_time

    @property
    def attempts(self) -> "list[State]":
        return [*(self.retries_status or ()), self]


class Spec(Fields):
    pipeline_ref: Reference | None = None


class TektonObject(KubernetesObject):
    """A PipelineRun, TaskRun, CustomRun or Run."""

    kind: str = "PipelineRun"
    spec: Spec | None = None
    status: State | None = None

    @property
    def state(self) -> State:
        return self.status or State()

    @property
    def began(self) -> datetime | None:
        return self.state.start_time or self.metadata.creation_timestamp or self.state.completion_time

    @property
    def progress(self) -> tuple[int, ...]:
        state = self.state
        return state.outcome != "running", len(state.attempts), len(state.child_references or ())


FindChildren = Callable[[TektonObject], Iterable[TektonObject]]
FindPod = Callable[[str], Pod | None]


def tekton_object(document: Any) -> TektonObject:
    """Raises `msgspec.ValidationError`, which names the field."""
    return msgspec.convert(document, TektonObject)


def tekton_release(objects: Iterable[TektonObject]) -> str | None:
    """The commit of the controller, which it notes on each TaskRun."""
    notes = (each.annotation("pipeline.tekton.dev/release") for each in objects)
    return next((note for note in notes if note and note != "unknown"), None)


def read_run(
    run: TektonObject, children_of: FindChildren = lambda _: (), pod_named: FindPod = lambda _: None
) -> PipelineRun:
    state, reference = run.state, run.spec and run.spec.pipeline_ref
    tasks = tuple(_tasks(run, children_of, pod_named))
    # Both ends mean that tasks ran, so that finding none is not the same as there being none.
    tasks_are_missing = not tasks and (state.outcome == "succeeded" or state.condition.reason == "Failed")
    # For an inline pipeline, Tekton's label only repeats the run's name.
    labelled = run.label("tekton.dev/pipeline")
    names = (
        reference.name if reference else None,
        labelled if labelled != run.name else None,
        run.metadata.generate_name.rstrip("-"),
    )
    return PipelineRun(
        run.identity,
        state.outcome,
        backend="tekton",
        pipeline=next(filter(None, names), run.name),
        name=run.name,
        reason=state.condition.reason,
        created_at=run.metadata.creation_timestamp,
        started_at=state.start_time,
        finished_at=state.finished_at,
        tasks=None if tasks_are_missing else tasks,
    )


def _tasks(run: TektonObject, children_of: FindChildren, pod_named: FindPod) -> Iterator[Task]:
    children = {(KINDS.get(child.kind, "task"), child.name): child for child in _by_progress(children_of(run))}
    dependencies = run.state.pipeline_spec.dependencies if run.state.pipeline_spec else {}
    skipped = {each.name: each.reason for each in run.state.skipped_tasks or ()}

    def below(parent: TektonObject) -> list[TektonObject]:
        # A file could make a run its own descendant.
        return [child for child in children_of(parent) if child is not run]

    for (kind, task_run), entry in _entries(run, children).items():
        name = entry.pipeline_task_name or task_run.removeprefix(f"{run.name}-")
        # Old releases embed an empty entry for a skipped task.
        if not entry.status and name not in skipped:
            yield Task(name, "unknown", kind=kind, task_run=task_run)
        child = children.get((kind, task_run))
        for number, state in enumerate(entry.status.attempts if entry.status else (), start=1):
            times, reason = (state.start_time, state.finished_at), state.condition.reason
            task = Task(name, state.outcome, *times, number, kind, task_run, reason, dependencies.get(name))
            if kind == "pipeline" and child:
                yield _with_nested_steps(task, read_run(child, below, pod_named))
            elif kind == "custom":
                yield replace(task, steps_source="task")
            else:
                yield _with_steps(task, state, child.metadata.creation_timestamp if child else None, pod_named)
    for name, reason in skipped.items():
        yield Task(name, "skipped", reason=reason, after=dependencies.get(name))


def _by_progress(children: Iterable[TektonObject]) -> list[TektonObject]:
    return sorted(children, key=lambda child: (child.name, child.progress))


def _entries(run: TektonObject, children: dict[tuple[Kind, str], TektonObject]) -> dict[tuple[Kind, str], Embedded]:
    """A child can be referred to, embedded, and given whole. It counts once, in its fullest form."""
    state = run.state
    references = state.child_references or ()
    found = {(KINDS.get(each.kind, "task"), each.name): Embedded(each.pipeline_task_name) for each in references}
    found |= {("task", name): each for name, each in (state.task_runs or {}).items()}
    found |= {("custom", name): each for name, each in (state.runs or {}).items()}
    for key, child in children.items():
        # A custom task may start runs of its own, which inherit the label and are no tasks.
        if child.kind == "PipelineRun" and key not in found:
            continue
        known = found.get(key, Embedded())
        if known.status is None or known.status.outcome == "running" or child.state.outcome != "running":
            found[key] = Embedded(child.label(TASK_LABEL) or known.pipeline_task_name, child.state)
    return found


def _with_steps(task: Task, state: State, created_at: datetime | None, pod_named: FindPod) -> Task:
    if not task.finished_at:
        return replace(task, pod=state.pod_name or None)
    if not state.pod_name and not state.steps and task.status != "succeeded" and task.reason != "Failed":
        # It was refused or stopped before it had a pod.
        end = task.finished_at
        return replace(task, pod_created_at=end, steps_started_at=end, steps_finished_at=end)

    def never_started(step: ContainerState) -> bool:
        # When Tekton ends a TaskRun, it dates each step that was still waiting from the TaskRun's creation.
        ended = step.terminated
        return not ended or (ended.reason == task.reason and ended.started_at == (created_at or task.started_at))

    first, last = first_to_last(step for step in state.steps or () if not never_started(step))
    if state.steps and not first and task.status != "succeeded":
        first = last = task.finished_at
    pod = pod_named(state.pod_name) if state.pod_name else None
    return replace(
        task,
        pod=state.pod_name or None,
        pod_created_at=pod.began if pod else None,
        steps_started_at=first,
        steps_finished_at=last,
    )


def _with_nested_steps(task: Task, nested: PipelineRun) -> Task:
    if not nested.has_all_steps:
        return task
    ran = [each for each in nested.tasks or () if each.status != "skipped"]
    starts = filter(None, (each.steps_started_at or each.started_at for each in ran))
    ends = filter(None, (each.steps_finished_at or each.finished_at for each in ran))
    return replace(
        task,
        steps_started_at=min(starts, default=task.finished_at),
        steps_finished_at=max(ends, default=task.finished_at),
    )
