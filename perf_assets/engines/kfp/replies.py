"""KFP's replies in any dialect, and the pipeline runs that they describe."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from perf_assets.benchmarks.pipelines import tekton
from perf_assets.benchmarks.pipelines.model import PipelineRun, Status, Task, with_skipped
from perf_assets.benchmarks.pipelines.tekton import Time

ENDED: dict[str, Status] = {
    "SUCCEEDED": "succeeded",
    "COMPLETED": "succeeded",
    "FAILED": "failed",
    "ERROR": "failed",
    "CANCELED": "cancelled",
    "SKIPPED": "cancelled",
}
NOT_RUN = {"SKIPPED", "OMITTED"}
UNDER_WAY = {"PENDING", "RUNNING", "PAUSED", "CANCELING", "TERMINATING"}


class Health(Struct):
    multi_user: bool | None = None
    tag_name: str | None = None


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


class _ArgoNode(Node, rename={"display_name": "displayName", "state": "phase", "start_time": "startedAt"}):
    display_name: str = ""
    state: str = ""
    start_time: Time = None
    end_time: Time = msgspec.field(default=None, name="finishedAt")
    type: str = ""
    name: str = ""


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
    # The older dialects wrap a single run.
    run: "RunReply | None" = None
    pipeline_runtime: _Runtime | None = None

    @property
    def identity(self) -> str:
        return self.run.identity if self.run else self.run_id or self.id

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
    experiments: list[Named] = []
    pipelines: list[Named] = []
    pipeline_versions: list[Named] = []
    versions: list[Named] = []
    next_page_token: str = ""


def _real(moment: datetime | None) -> datetime | None:
    # KFP reports what is unfinished as finished in 1970, or in the year 1.
    return moment if moment and moment.year > 1970 else None


def read_run(reply: RunReply, task_names: Collection[str] = ()) -> PipelineRun:
    """`task_names` are those of a KFP 2 pipeline, whose tasks cannot otherwise be told from KFP's own nodes."""
    flat = reply.run or reply
    run = PipelineRun(
        flat.identity,
        flat.outcome,
        reason=flat.state or flat.status or None,
        created_at=_real(flat.created_at),
        finished_at=_real(flat.finished_at),
    )
    nodes: list[Any] = (flat.run_details and flat.run_details.task_details) or []
    try:
        manifest = msgspec.json.decode((reply.pipeline_runtime or _Runtime()).workflow_manifest or "{}", type=dict)
        if manifest.get("kind") == "PipelineRun" or "pipelineSpec" in manifest.get("spec", {}):
            return _with_tekton(run, tekton.read_run(tekton.tekton_object(manifest)))
        nodes = nodes or msgspec.convert(
            list((manifest.get("status", {}).get("nodes") or {}).values()), list[_ArgoNode]
        )
    except (msgspec.MsgspecError, AttributeError, TypeError):
        return run  # Its end is known all the same.
    if not nodes:
        return run
    started_at = min(filter(None, (_real(node.start_time) for node in nodes)), default=None)
    tasks = _kfp_2_tasks(nodes, task_names) if task_names else _argo_tasks(nodes)
    return with_skipped(replace(run, started_at=started_at, tasks=tuple(tasks)), task_names)


def _with_tekton(run: PipelineRun, inner: PipelineRun) -> PipelineRun:
    if inner.status == "running" and run.status != "running":
        return run  # The manifest is older than the state.
    return replace(inner, pipeline_run_id=run.pipeline_run_id, created_at=run.created_at)


def _task(name: str, node: Node, task_run: str, attempt: int = 1) -> Task:
    if node.state.upper() in NOT_RUN or not node.state:
        return Task(name, "skipped", task_run=task_run, reason=node.state or None)
    status = ENDED.get(node.state.upper(), "running")
    return Task(name, status, _real(node.start_time), _real(node.end_time), attempt, "task", task_run, node.state)


def _attempt(name: str) -> tuple[str, int]:
    """Argo names a task's attempts `name(0)`, `name(1)` and so on."""
    match = re.fullmatch(r"(.*)\((\d+)\)", name)
    return (match[1], int(match[2]) + 1) if match else (name, 0)


def _argo_tasks(nodes: list[Any]) -> Iterator[Task]:
    for node in nodes:
        if isinstance(node, _ArgoNode) and node.type in ("Pod", "Skipped"):
            name, attempt = _attempt(node.display_name)
            # A loop's item follows the name, as in `name(0:item)`.
            yield _task(name.partition("(")[0], node, _attempt(node.name)[0] or name, attempt or 1)


def _kfp_2_tasks(nodes: Sequence[Node], task_names: Collection[str]) -> Iterator[Task]:
    """A task has a driver's node, an executor's and its own. Its own spans the work; the others would count twice."""
    retried = sorted(
        ((_attempt(node.display_name)[1], node) for node in nodes if node.display_name.startswith("executor(")),
        key=lambda each: each[0],
    )
    wanted = set(task_names)
    for number, node in enumerate(each for each in nodes if each.display_name in wanted):
        task = _task(node.display_name, node, str(number))
        # Nothing but time ties attempts to their task, so they are told apart only where no other task's overlap.
        attempts = [(attempt, each) for attempt, each in retried if _lies_within(each, task)]
        if len(attempts) > 1 and [attempt for attempt, _ in attempts] == list(range(1, len(attempts) + 1)):
            others = (each for each in nodes if each.display_name in wanted and each is not node)
            if not any(_lies_within(attempts[0][1], _task("", each, "")) for each in others):
                yield from (_task(task.task, each, str(number), attempt) for attempt, each in attempts)
                continue
        yield task


def _lies_within(node: Node, task: Task) -> bool:
    start, end = _real(node.start_time), _real(node.end_time)
    if not (start and end and task.started_at and task.finished_at):
        return False
    return task.started_at <= start and end <= task.finished_at
