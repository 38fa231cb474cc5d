"""Reads Argo's workflows, KFP's among them, whether they come from a KFP server or from a file."""

import base64
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

import msgspec
from msgspec import field

from perf_assets.benchmarks.pipelines.kubernetes import Fields, KubernetesObject, Pod, Reference, Time, first_to_last
from perf_assets.benchmarks.pipelines.model import PipelineRun, Status, Task

ENDED: dict[str, Status] = {"Succeeded": "succeeded", "Failed": "failed", "Error": "failed"}
WITHOUT_POD = ("Suspend", "HTTP", "Plugin")
NODE_ID = "workflows.argoproj.io/node-id"
KFP_DRIVERS, KFP_EXECUTOR = ("system-dag-driver", "system-container-driver"), "system-container-impl"
MOST_NODE_BYTES = 256 * 2**20


class Node(Fields):
    name: str = ""
    display_name: str = ""
    type: str = ""
    template_name: str = ""
    phase: str = ""
    boundary_id: str = field(default="", name="boundaryID")
    started_at: Time = None
    finished_at: Time = None
    children: list[str] | None = None

    @property
    def is_task(self) -> bool:
        """Other nodes only group tasks. KFP's drivers have pods, but are the engine's own."""
        return self.type in ("Pod", "Skipped", *WITHOUT_POD) and not self.template_name.endswith(KFP_DRIVERS)


class _State(Fields):
    phase: str = ""
    message: str = ""
    started_at: Time = None
    finished_at: Time = None
    nodes: dict[str, Node] | None = None
    compressed_nodes: str = ""

    def __post_init__(self) -> None:
        """Argo compresses the nodes of a large workflow."""
        if self.compressed_nodes:
            try:
                packed = base64.b64decode(self.compressed_nodes)
                text = zlib.decompressobj(wbits=31).decompress(packed, MOST_NODE_BYTES)
                self.nodes = msgspec.json.decode(text, type=dict[str, Node])
            except (ValueError, zlib.error):
                raise ValueError("compressedNodes is damaged, or too large") from None


class _Spec(Fields):
    workflow_template_ref: Reference | None = None
    shutdown: str = ""
    active_deadline_seconds: int | None = None


class Workflow(KubernetesObject):
    kind: str = "Workflow"
    spec: _Spec | None = None
    status: _State | None = None

    @property
    def state(self) -> _State:
        return self.status or _State()

    @property
    def began(self) -> datetime | None:
        return self.state.started_at or self.metadata.creation_timestamp

    @property
    def progress(self) -> tuple[int, ...]:
        ended = self.state.finished_at
        # `argo retry` ends the same workflow a second time.
        return self.outcome != "running", int(ended.timestamp()) if ended else 0, len(self.state.nodes or ())

    @property
    def outcome(self) -> Status:
        spec, status = self.spec or _Spec(), ENDED.get(self.state.phase, "running")
        if status != "failed":
            return status
        # KFP stops a run by setting its deadline to zero.
        if spec.shutdown or spec.active_deadline_seconds == 0:
            return "cancelled"
        return "timed_out" if re.search("deadline|Max duration limit", self.state.message) else "failed"


def read_workflow(workflow: Workflow, pod_of_node: Callable[[str], Pod | None] = lambda _: None) -> PipelineRun:
    """Without its pods, a task's steps are known only as its pod's whole life."""
    state, template = workflow.state, workflow.spec and workflow.spec.workflow_template_ref
    names = (
        template.name if template else None,
        workflow.label("workflows.argoproj.io/cron-workflow"),
        workflow.metadata.generate_name.rstrip("-"),
    )
    return PipelineRun(
        workflow.identity,
        workflow.outcome,
        backend="argo",
        pipeline=next(filter(None, names), workflow.name),
        name=workflow.name,
        reason=state.message or state.phase or None,
        created_at=workflow.metadata.creation_timestamp,
        started_at=state.started_at,
        finished_at=None if workflow.outcome == "running" else state.finished_at,
        tasks=tuple(_tasks(workflow.name, state.nodes, pod_of_node)) if state.nodes else None,
    )


def split_attempt(name: str) -> tuple[str, int]:
    """Argo names a task's attempts `name(0)`, `name(1)` and so on. The number is 0 for a name without one."""
    match = re.fullmatch(r"(.*)\((\d{1,9})\)", name)
    return (match[1], int(match[2]) + 1) if match else (name, 0)


def _tasks(workflow: str, nodes: dict[str, Node], pod_of_node: Callable[[str], Pod | None]) -> Iterator[Task]:
    parents = defaultdict(list)
    for node_id, node in nodes.items():
        for child in node.children or ():
            parents[child].append(node_id)
    for node_id, node in nodes.items():
        if not node.is_task:
            continue
        task_run, attempt = split_attempt(node.name or node.display_name)
        # KFP calls every pod `executor`, inside a node that has the task's name.
        named = nodes.get(node.boundary_id, node) if node.template_name.endswith(KFP_EXECUTOR) else node
        # A loop's item follows the name, as in `name(0:item)`. A workflow of one pod gives it its own name.
        name = node.template_name if task_run == workflow else named.display_name.partition("(")[0]
        if node.type == "Skipped" or node.phase in ("Skipped", "Omitted"):
            yield Task(name, "skipped", task_run=task_run, reason=node.phase or None)
            continue
        status = ENDED.get(node.phase, "running")
        times = node.started_at, None if status == "running" else node.finished_at
        # An exit handler is tied to nothing, and follows everything.
        after = _awaited(node_id, nodes, parents) or (None if ".onExit" in node.name else ())
        task = Task(name, status, *times, attempt or 1, "task", task_run, node.phase or None, after)
        if node.type in WITHOUT_POD:
            yield replace(task, kind="custom", steps_source="task")
        else:
            yield _with_steps(task, pod_of_node(node_id))


def _awaited(node_id: str, nodes: dict[str, Node], parents: dict[str, list[str]]) -> tuple[str, ...]:
    """The nearest tasks that ran among a node's ancestors. A node's children are those that come after it."""
    found, seen, pending = [], {node_id}, [node_id]
    while pending:
        for parent in set(parents[pending.pop()]) - seen:
            seen.add(parent)
            if nodes[parent].is_task and nodes[parent].type != "Skipped":
                found.append(split_attempt(nodes[parent].name)[0])
            else:
                pending.append(parent)
    return tuple(found)


def _with_steps(task: Task, pod: Pod | None) -> Task:
    containers = pod.containers if pod else []
    # A container set has no `main`. `wait` is Argo's own.
    work = [each for each in containers if each.name == "main"] or [each for each in containers if each.name != "wait"]
    first, last = first_to_last(each.state for each in work)
    if not (pod and first and last):
        return replace(task, pod=pod.name if pod else None, steps_source="pod")
    return replace(task, pod=pod.name, pod_created_at=pod.began, steps_started_at=first, steps_finished_at=last)
