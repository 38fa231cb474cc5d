"""Tekton and Argo runs that already happened, from the output of `kubectl get … -o json` or `-o yaml`.

A run, its tasks and their pods can be in different files, so give `read_captures` all the documents at once.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from perf_assets.benchmarks.model import Run, fingerprint
from perf_assets.benchmarks.pipelines import argo, tekton
from perf_assets.benchmarks.pipelines.kubernetes import KubernetesObject, Pod
from perf_assets.benchmarks.pipelines.metrics import ending, measurements
from perf_assets.benchmarks.pipelines.model import PipelineRun
from perf_assets.benchmarks.pipelines.tekton import RUN_LABEL, TektonObject
from perf_assets.errors import BadInputError
from perf_assets.text import counted

log = logging.getLogger(__name__)

SHAPES: dict[str, type[KubernetesObject]] = {
    **dict.fromkeys(tekton.KINDS, TektonObject),
    "Workflow": argo.Workflow,
    "Pod": Pod,
}
GROUPS = ("tekton.dev", "argoproj.io", "v1", "")
FIELDS_OF_KIND = {
    "PipelineRun": {"pipelineRef", "pipelineSpec", "childReferences"},
    "TaskRun": {"taskRef", "taskSpec", "podName"},
    "CustomRun": {"customRef", "customSpec"},
    "Workflow": {"entrypoint", "workflowTemplateRef"},
    "Pod": {"containerStatuses"},
}
"""Go clients write objects without their kind. These fields of spec or status belong to one kind only."""
GET_TEKTON = "kubectl get pipelineruns,taskruns,customruns,pods -o json"
GET_ARGO = "kubectl get workflows,pods -o json"


class Document(NamedTuple):
    source: str
    """The file's path."""
    source_hash: str
    content: Any
    """Parsed JSON or YAML: an object, a `List`, a bare array, or a list of a YAML file's documents."""


@dataclass(frozen=True)
class Capture:
    """One PipelineRun or Workflow as one benchmark run, so that captures which overlap count it once."""

    run: Run
    """Its `run_id` depends on the pipeline run's identity alone."""
    pipeline_run: PipelineRun
    inputs: dict[str, str]
    """The hash of each file that it came from, by path."""

    @property
    def format(self) -> str:
        """`tekton` or `argo`."""
        return self.pipeline_run.backend


class _Found(NamedTuple):
    item: KubernetesObject
    document: Document


def may_hold_runs(content: bytes) -> bool:
    """Whether a file is worth parsing as YAML. The pods of both engines carry these names in their labels."""
    # PowerShell saves kubectl's output as UTF-16, which YAML allows.
    return bool(re.search(rb"tekton\.dev/|argoproj\.io/", content.replace(b"\0", b"")))


def holds_runs(content: Any) -> bool:
    """Whether a parsed document holds a run, a task or a pod of one. A definition never submitted is none."""
    return next(_objects(content), None) is not None


def check_document(document: Document) -> None:
    """Raises what `read_captures` would for a malformed object, so that a caller can set the one file aside."""
    list(_read(document))


def read_captures(
    documents: Iterable[Document], suite: str | None = None, revision: str | None = None
) -> list[Capture]:
    """Raises `BadInputError` for a malformed object, and for tasks or pods without any run."""
    # Of several captures of one object, the one that got furthest.
    read = sorted((each for document in documents for each in _read(document)), key=lambda each: each.item.progress)
    found = {each.item.identity: each for each in read}
    objects = [each.item for each in found.values()]
    children, orphans = _children_by_run([each for each in objects if isinstance(each, TektonObject)])
    runs: list[TektonObject | argo.Workflow] = [each for each in objects if isinstance(each, argo.Workflow)]
    runs += (each for each in objects if isinstance(each, TektonObject) and each.kind == "PipelineRun")
    if orphans:
        problem = f"no PipelineRun was given for {counted(len(orphans), 'TaskRun')}"
        source = found[orphans[0].identity].document.source
        if not runs:
            raise BadInputError(f"{source}: {problem}. Import runs and their tasks together: {GET_TEKTON}")
        log.warning("%s: %s, such as %s. They were left out.", source, problem, orphans[0].name)
    elif read and not runs:
        together = f"Import runs and their pods together: {GET_TEKTON}, or {GET_ARGO}"
        raise BadInputError(f"{read[0].document.source}: it holds only pods. {together}")
    pods = defaultdict(list)
    for pod in (each for each in objects if isinstance(each, Pod)):
        pods[pod.annotation(argo.NODE_ID) or pod.name].append(pod)
    captures = []
    for run in runs:
        pipeline_run, parts = _read_run(run, children, pods)
        release = tekton.tekton_release(each for each in parts if isinstance(each, TektonObject))
        sources = [found[each.identity].document for each in parts]
        captures.append(_capture(pipeline_run, sources, suite, revision, release))
    _warn_of_missing_tasks([each.pipeline_run for each in captures])
    return captures


def _warn_of_missing_tasks(runs: list[PipelineRun]) -> None:
    advice = {
        "tekton": f"Import runs and their tasks together: {GET_TEKTON}",
        "argo": "Where Argo keeps nodes in a database, save each workflow with: argo get NAME -o json",
    }
    for backend, way_out in advice.items():
        ended = (run for run in runs if run.backend == backend and run.status != "running")
        if partial := [run for run in ended if run.timed_tasks is None]:
            which = f"{counted(len(partial), 'run')}, such as {partial[0].name}"
            log.warning("Task times are left empty for %s. %s", which, way_out)


def _objects(content: Any) -> Iterator[dict[str, Any]]:
    pending: list[tuple[Any, dict[str, Any]]] = [(content, {})]
    seen = set()  # YAML's aliases can repeat a list a billion times, or put it inside itself.
    while pending:
        value, inherited = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, list):
            pending += ((item, inherited) for item in reversed(value))
        elif isinstance(value, dict):
            item = inherited | value
            if isinstance(item.get("items"), list):
                # The items of a PipelineRunList need not repeat their kind.
                kind = str(item.get("kind") or "").removesuffix("List")
                pending.append((item["items"], {"kind": kind, "apiVersion": item.get("apiVersion")}))
            elif kind := _submitted_kind(item):
                yield item | {"kind": kind}


def _submitted_kind(item: dict[str, Any]) -> str:
    """One of `SHAPES`; empty for anything else, and for what was never submitted."""
    metadata, spec, status = (_mapping(item.get(part)) for part in ("metadata", "spec", "status"))
    fields = spec.keys() | status.keys()
    kind = str(item.get("kind") or next((kind for kind, own in FIELDS_OF_KIND.items() if own & fields), ""))
    if kind not in SHAPES or str(item.get("apiVersion") or "").partition("/")[0] not in GROUPS:
        return ""
    if kind == "Pod" and not may_hold_runs(str(metadata.get("labels")).encode(errors="replace")):
        return ""
    return kind if item.get("status") or metadata.get("uid") else ""


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _read(document: Document) -> Iterator[_Found]:
    for number, item in enumerate(_objects(document.content), start=1):
        kind = item["kind"]
        try:
            yield _Found(msgspec.convert(item, SHAPES[kind]), document)
        except msgspec.ValidationError as error:
            raise BadInputError(
                f"{document.source}: object {number}, a {kind}, is not as the server writes it ({error}). "
                f"Save it again with: {GET_ARGO if kind == 'Workflow' else GET_TEKTON}"
            ) from None


def _children_by_run(objects: list[TektonObject]) -> tuple[dict[str, list[TektonObject]], list[TektonObject]]:
    """Each PipelineRun's children, and the tasks of no run."""
    runs = [each for each in objects if each.kind == "PipelineRun"]
    named, referring = defaultdict(list), defaultdict(list)
    for run in runs:
        named[run.name].append(run)
        state = run.state
        embedded = (state.task_runs or {}) | (state.runs or {})
        for child in (*embedded, *(each.name for each in state.child_references or ())):
            referring[child].append(run)

    def candidates(task: TektonObject) -> Iterator[TektonObject]:
        owner = next((each for each in task.metadata.owner_references or () if each.kind == "PipelineRun"), None)
        if name := owner.name if owner else task.label(RUN_LABEL):
            uid = (owner and owner.uid) or task.label(f"{RUN_LABEL}UID")
            for run in named[name]:
                if run.metadata.uid == uid if uid and run.metadata.uid else _began_during(task, run):
                    yield run
            return
        yield from (run for run in referring[task.name] if _began_during(task, run))
        # The longest name first: build-2-test belongs to build-2 rather than to build.
        name = task.name
        while name := name.rpartition("-")[0]:
            yield from (run for run in named[name] if _began_during(task, run))

    children, orphans = defaultdict(list), []
    for task in objects:
        is_run, namespace = task.kind == "PipelineRun", task.metadata.namespace
        possible = candidates(task) if not is_run or task.name in referring else ()
        near = (run for run in possible if not namespace or run.metadata.namespace in (namespace, None))
        if parent := next(near, None):
            children[parent.identity].append(task)
        elif not is_run:
            orphans.append(task)
    return children, orphans


def _began_during(part: KubernetesObject, run: TektonObject | argo.Workflow) -> bool:
    """Tells apart runs that had one name at different times."""
    began, start, end = part.began, run.began, run.state.finished_at
    return began is None or (start or began) <= began <= (end or began)


def _read_run(
    run: TektonObject | argo.Workflow, children: dict[str, list[TektonObject]], pods: dict[str, list[Pod]]
) -> tuple[PipelineRun, list[KubernetesObject]]:
    """The run, and the objects that it was read from."""
    parts: list[KubernetesObject] = [run]

    def children_of(parent: TektonObject) -> list[TektonObject]:
        parts.extend(children[parent.identity])
        return children[parent.identity]

    def pod_for(key: str) -> Pod | None:
        for pod in pods[key]:
            if pod.metadata.namespace == run.metadata.namespace and _began_during(pod, run):
                parts.append(pod)
                return pod
        return None

    if isinstance(run, argo.Workflow):
        return argo.read_workflow(run, pod_for), parts
    return tekton.read_run(run, children_of, pod_for), parts


def _capture(
    pipeline_run: PipelineRun, sources: list[Document], suite: str | None, revision: str | None, release: str | None
) -> Capture:
    backend, status = pipeline_run.backend, pipeline_run.status
    run = Run(
        f"{backend}-{fingerprint({'pipeline_run_id': pipeline_run.pipeline_run_id})}",
        suite or "pipelines",
        revision or release or "unknown",
        started_at=pipeline_run.start,
        finished_at=pipeline_run.finished_at,
        environment={"backend": backend, "imported": True},
        versions={backend: release} if release else {},
        error=ending(pipeline_run) if status in ("failed", "timed_out") else None,
        source=sources[0].source,
        source_hash=sources[0].source_hash,
        measurements=[] if status in ("running", "cancelled") else measurements([pipeline_run]),
        unfinished="running" if status == "running" else "cancelled" if status == "cancelled" else None,
    )
    return Capture(run, pipeline_run, {each.source: each.source_hash for each in sources})
