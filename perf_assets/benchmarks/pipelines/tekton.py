"""Reads Tekton's objects, of v1, v1beta1 or v1alpha1, whether they come from a server or from a file."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import field

from perf_assets.benchmarks.model import fingerprint
from perf_assets.benchmarks.pipelines.model import PipelineRun, Status, Task

CANCELLED = {
    *("Cancelled", "CancelledRunFinally", "StoppedRunFinally"),
    *("PipelineRunCancelled", "TaskRunCancelled", "CustomRunCancelled", "RunCancelled"),
}
TIMED_OUT = {"PipelineRunTimeout", "TaskRunTimeout", "CustomRunTimedOut", "RunTimedOut"}
RUN_LABEL, TASK_LABEL = "tekton.dev/pipelineRun", "tekton.dev/pipelineTask"

Time = Annotated[datetime, msgspec.Meta(tz=True)] | None


def failure(reason: str | None) -> Status:
    return "cancelled" if reason in CANCELLED else "timed_out" if reason in TIMED_OUT else "failed"


class _Fields(msgspec.Struct, rename="camel"):
    pass


class Condition(_Fields):
    type: str = ""
    status: str | bool = "Unknown"
    """YAML reads an unquoted True as a boolean."""
    reason: str | None = None
    last_transition_time: Time = None


class Reference(_Fields):
    """To an owner, a child or a skipped task."""

    name: str = ""
    kind: str = "TaskRun"
    uid: str | None = None
    pipeline_task_name: str | None = None
    reason: str | None = None


class Embedded(_Fields):
    pipeline_task_name: str | None = None
    status: "State | None" = None


class State(_Fields):
    conditions: list[Condition] | None = None
    start_time: Time = None
    completion_time: Time = None
    retries_status: "list[State] | None" = None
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


class Metadata(_Fields):
    name: str = ""
    generate_name: str = ""
    namespace: str | None = None
    uid: str | None = None
    resource_version: str | int | None = None
    creation_timestamp: Time = None
    labels: dict[str, Any] | None = None
    annotations: dict[str, Any] | None = None
    owner_references: list[Reference] | None = None


class Spec(_Fields):
    pipeline_ref: Reference | None = None


class TektonObject(_Fields):
    """A PipelineRun, TaskRun, CustomRun or Run."""

    kind: str = "PipelineRun"
    metadata: Metadata = field(default_factory=Metadata)
    spec: Spec | None = None
    status: State | None = None

    @property
    def name(self) -> str:
        return self.metadata.name or self.metadata.generate_name.rstrip("-")

    @property
    def state(self) -> State:
        return self.status or State()

    @property
    def identity(self) -> str:
        """Its uid. People strip that from files, and a name alone can be used again."""
        began = self.state.start_time or self.metadata.creation_timestamp or self.state.completion_time
        where_and_when = {"kind": self.kind, "namespace": self.metadata.namespace, "began": began and began.timestamp()}
        return self.metadata.uid or f"{self.name}-{fingerprint(where_and_when)}"

    def label(self, key: str) -> str | None:
        value = (self.metadata.labels or {}).get(key)
        return None if value is None else str(value)


def tekton_object(document: Any) -> TektonObject:
    """Raises `msgspec.ValidationError`, which names the field."""
    return msgspec.convert(document, TektonObject)


def tekton_release(objects: Iterable[TektonObject]) -> str | None:
    """The controller's version, which it notes on each TaskRun."""
    notes = ((each.metadata.annotations or {}).get("pipeline.tekton.dev/release") for each in objects)
    return next((str(note) for note in notes if note), None)


def read_run(run: TektonObject, children: Iterable[TektonObject] = ()) -> PipelineRun:
    state, reference = run.state, run.spec and run.spec.pipeline_ref
    tasks = tuple(_tasks(run, children))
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


def _tasks(run: TektonObject, children: Iterable[TektonObject]) -> Iterator[Task]:
    """A child can be referred to, embedded, and given whole. It counts once, in its fullest form."""
    state = run.state
    found = {(_kind(each.kind), each.name): Embedded(each.pipeline_task_name) for each in state.child_references or ()}
    for kind, embedded in (("TaskRun", state.task_runs), ("Run", state.runs)):
        found |= {(_kind(kind), name): each for name, each in (embedded or {}).items()}
    for child in children:
        key = (_kind(child.kind), child.name)
        known = found.get(key, Embedded())
        if known.status is None or known.status.outcome == "running" or child.state.outcome != "running":
            found[key] = Embedded(child.label(TASK_LABEL) or known.pipeline_task_name, child.state)
    skipped = {each.name: each.reason for each in state.skipped_tasks or ()}
    for (kind, name), each in found.items():
        task = each.pipeline_task_name or name.removeprefix(f"{run.name}-")
        if each.status:
            for number, attempt in enumerate([*(each.status.retries_status or ()), each.status], start=1):
                times = attempt.start_time, attempt.finished_at
                yield Task(task, attempt.outcome, *times, number, kind, name, attempt.condition.reason)
        elif task not in skipped:  # Old releases embed an empty entry for a skipped task.
            yield Task(task, "unknown", kind=kind, task_run=name)
    yield from (Task(task, "skipped", reason=reason) for task, reason in skipped.items())


def _kind(kind: str) -> Literal["task", "custom"]:
    return "custom" if kind in ("Run", "CustomRun") else "task"
