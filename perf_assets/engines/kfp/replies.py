"""KFP's replies in any dialect, and the pipeline runs that they describe."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from perf_assets.benchmarks.pipelines import argo, tekton
from perf_assets.benchmarks.pipelines.kubernetes import Time
from perf_assets.benchmarks.pipelines.model import PipelineRun, Status, Task, with_skipped

Dependencies = Mapping[str, tuple[str, ...] | None]
"""The tasks of a KFP 2 pipeline, which cannot otherwise be told from KFP's own nodes, and what each waits for."""

ENDED: dict[str, Status] = {
    "SUCCEEDED": "succeeded",
    "COMPLETED": "succeeded",
    "FAILED": "failed",
    "ERROR": "failed",
    "CANCELED": "cancelled",
    "SKIPPED": "cancelled",
}
# Argo's Omitted has no counterpart, and so becomes no state at all.
NOT_RUN = {"SKIPPED", "CACHED", "RUNTIME_STATE_UNSPECIFIED", ""}
AMBIGUOUS = "These may be the times of a task that ran beside it: the server does not say which pod was whose."
UNDER_WAY = {"PENDING", "RUNNING", "PAUSED", "CANCELING", "TERMINATING"}


class Health(Struct):
    multi_user: bool | None = None
    tag_name: str | None = None
    api_server_tag_name: str | None = msgspec.field(default=None, name="apiServerTagName")
    """Behind the gateway, KFP's web front end answers, and renames the API server's fields."""

    @property
    def release(self) -> str | None:
        name = self.tag_name or self.api_server_tag_name
        return name if name != "unknown" else None


class Named(Struct):
    """An experiment, a pipeline or a version."""

    id: str = ""
    experiment_id: str = ""
    pipeline_id: str = ""
    pipeline_version_id: str = ""
    name: str = ""
    display_name: str = ""
    description: str = ""

    @property
    def identity(self) -> str:
        return self.id or self.pipeline_version_id or self.pipeline_id or self.experiment_id


class Node(Struct):
    """One of Argo's nodes, as v2beta1 reports it."""

    display_name: str = ""
    state: str = ""
    start_time: Time = None
    end_time: Time = None


class TaskReply(Struct):
    """A task as KFP's development line records it. It begins in its driver's pod, and ends in its executor's."""

    name: str = ""
    task_id: str = ""
    type: str = ""
    state: str = ""
    create_time: Time = None
    end_time: Time = None


class _Details(Struct):
    task_details: list[Node] | None = None


class _Runtime(Struct):
    workflow_manifest: str = ""


class RunReply(Struct):
    run_id: str = ""
    id: str = ""
    display_name: str = ""
    name: str = ""
    state: str = ""
    status: str = ""
    created_at: Time = None
    finished_at: Time = None
    state_history: list[Node] | None = None
    run_details: _Details | None = None
    tasks: list[TaskReply] | None = None
    # The older dialects wrap a single run.
    run: "RunReply | None" = None
    pipeline_runtime: _Runtime | None = None

    @property
    def identity(self) -> str:
        return self.run.identity if self.run else self.run_id or self.id

    @property
    def nodes(self) -> list[Node]:
        return (self.run_details and self.run_details.task_details) or []

    @property
    def manifest(self) -> str:
        return self.pipeline_runtime.workflow_manifest if self.pipeline_runtime else ""

    @property
    def has_open_nodes(self) -> bool:
        return not self.manifest and any(node.state in UNDER_WAY for node in self.nodes)

    @property
    def outcome(self) -> Status:
        word = self.state or self.status
        status = ENDED.get(word.upper())
        if status == "failed" and any(each.state == "CANCELING" for each in self.state_history or ()):
            return "cancelled"
        if status or word.upper() in UNDER_WAY or not _real(self.finished_at):
            return status or "running"
        # kfp-tekton passes on any of Tekton's many reasons, some of which also occur before the end.
        return tekton.failure(word)


class Listing(Struct):
    runs: list[RunReply] = []
    tasks: list[TaskReply] = []
    experiments: list[Named] = []
    pipelines: list[Named] = []
    pipeline_versions: list[Named] = []
    versions: list[Named] = []
    next_page_token: str = ""


def _real(moment: datetime | None) -> datetime | None:
    # KFP reports what is unfinished as finished in 1970, or in the year 1.
    return moment if moment and moment.year > 1970 else None


def read_run(reply: RunReply, declared: Dependencies) -> PipelineRun:
    flat = reply.run or reply
    run = PipelineRun(
        flat.identity,
        flat.outcome,
        reason=flat.state or flat.status or None,
        created_at=_real(flat.created_at),
        finished_at=_real(flat.finished_at),
    )
    inner = _read_manifest(reply.manifest)
    if inner and inner.backend == "tekton":
        return (
            replace(inner, pipeline_run_id=run.pipeline_run_id, created_at=run.created_at)
            if _agree(inner, run)
            else run
        )
    if inner and inner.tasks is not None and _agree(inner, run):
        # A loop or condition that was skipped is a node too, but no task.
        tasks = (each for each in inner.tasks if each.status != "skipped" or each.task in (declared or [each.task]))
        run = replace(run, started_at=inner.started_at, tasks=tuple(tasks))
    elif reply.nodes:
        started_at = min(filter(None, (_real(node.start_time) for node in reply.nodes)), default=None)
        run = replace(run, started_at=started_at, tasks=tuple(_tasks_of_nodes(reply.nodes, declared)))
    elif reply.tasks:
        run = replace(run, tasks=tuple(_recorded_tasks(reply.tasks, declared)))
    return with_skipped(run, declared)


def _read_manifest(text: str) -> PipelineRun | None:
    try:
        manifest = msgspec.json.decode(text, type=dict)
        if manifest.get("kind") == "PipelineRun" or "pipelineSpec" in manifest.get("spec", {}):
            return tekton.read_run(tekton.tekton_object(manifest))
        return argo.read_workflow(msgspec.convert(manifest, argo.Workflow))
    except (msgspec.MsgspecError, TypeError):
        return None  # The run's end is known all the same.


def _agree(manifest: PipelineRun, run: PipelineRun) -> bool:
    """False if the manifest is older than the run's end."""
    return manifest.status != "running" or run.status == "running"


def _task(name: str, state: str, start: datetime | None, end: datetime | None, task_run: str) -> Task:
    if state in NOT_RUN:
        return Task(name, "skipped", task_run=task_run, reason=state or None)
    return Task(name, ENDED.get(state, "running"), _real(start), _real(end), task_run=task_run, reason=state)


def _recorded_tasks(tasks: Sequence[TaskReply], declared: Dependencies) -> Iterator[Task]:
    """The other types are the run itself, loops, conditions and groups."""
    for each in tasks:
        if each.type in ("RUNTIME", "IMPORTER"):
            task = _task(each.name, each.state, each.create_time, each.end_time, each.task_id)
            yield replace(task, after=declared.get(each.name), steps_source="task")


def _tasks_of_nodes(nodes: Sequence[Node], declared: Dependencies) -> Iterator[Task]:
    """The node with a task's name only wraps its `executor` pod, and ends at Argo's next reconcile, up to 10 s later.

    Nothing but time ties the two together.
    """
    wrappers = [node for node in nodes if node.display_name in declared]
    free = [node for node in nodes if node.display_name == "executor"]
    attempts = [node for node in nodes if node.display_name.startswith("executor(")]
    # A wrapper that ends early has the fewest executors to choose from, and so chooses first.
    for number, wrapper in enumerate(sorted(wrappers, key=lambda node: _span(node)[::-1])):
        name = wrapper.display_name
        inside = [node for node in free if _lies_within(node, wrapper)] if wrapper.state not in NOT_RUN else []
        executor = min(inside, key=lambda node: (_disagree(node, wrapper), _span(node)), default=None)
        pods, is_ambiguous = [wrapper], False
        if executor:
            free = [node for node in free if node is not executor]
            pods = _attempts_of(executor, attempts)
            twins = (each for each in wrappers if each is not wrapper and _span(each) == _span(wrapper))
            is_ambiguous = any(each.state == wrapper.state for each in twins)
        for attempt, pod in enumerate(pods, start=1):
            task = _task(name, pod.state, pod.start_time, pod.end_time, str(number))
            reason = AMBIGUOUS if is_ambiguous else task.reason
            source: Literal["pod", "task"] = "pod" if executor else "task"
            yield replace(task, attempt=attempt, reason=reason, after=declared[name], steps_source=source)


def _attempts_of(executor: Node, free: list[Node]) -> list[Node]:
    """With retries, `executor` in turn wraps `executor(0)`, `executor(1)` and so on. Takes them out of `free`."""
    found: list[Node] = []
    while not found or found[-1].state == "FAILED":
        wanted, earliest = f"executor({len(found)})", _span(found[-1])[1] if found else 0
        fitting = [
            position
            for position, node in enumerate(free)
            if node.display_name == wanted and _lies_within(node, executor) and _span(node)[0] >= earliest
        ]
        if not fitting:
            break
        found.append(free.pop(min(fitting, key=lambda position: _span(free[position]))))
    return found or [executor]


def _span(node: Node) -> tuple[float, float]:
    start, end = _real(node.start_time), _real(node.end_time)
    return start.timestamp() if start else math.inf, end.timestamp() if end else math.inf


def _lies_within(node: Node, wrapper: Node) -> bool:
    (start, end), (first, last) = _span(node), _span(wrapper)
    return first <= start <= last and end <= last


def _disagree(executor: Node, wrapper: Node) -> bool:
    return (executor.state == "FAILED") != (wrapper.state == "FAILED")
