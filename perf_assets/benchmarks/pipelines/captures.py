"""Tekton runs that already happened, from the output of `kubectl get … -o json` or `-o yaml`.

A run and its tasks can be in different files, so give `read_captures` all the documents at once.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from perf_assets.benchmarks.model import Run, fingerprint
from perf_assets.benchmarks.pipelines.metrics import ending, measurements
from perf_assets.benchmarks.pipelines.model import PipelineRun
from perf_assets.benchmarks.pipelines.tekton import RUN_LABEL, TektonObject, read_run, tekton_object, tekton_release
from perf_assets.errors import BadInputError
from perf_assets.text import counted

log = logging.getLogger(__name__)

KINDS = ("PipelineRun", "TaskRun", "CustomRun", "Run")
GET_BOTH = "kubectl get pipelineruns,taskruns,customruns -o json"


class Document(NamedTuple):
    source: str
    """The file's path."""
    source_hash: str
    content: Any
    """Parsed JSON or YAML: an object, a `List`, a bare array, or a list of a YAML file's documents."""


@dataclass(frozen=True)
class Capture:
    """One PipelineRun as one benchmark run, so that captures which overlap count it once."""

    run: Run
    """Its `run_id` depends on the PipelineRun's identity alone. It has an `error` unless the PipelineRun succeeded."""
    pipeline_run: PipelineRun
    inputs: dict[str, str]
    """The hash of each file that it came from, by path."""


class _Found(NamedTuple):
    item: TektonObject
    document: Document


def holds_tekton(content: Any) -> bool:
    """Whether a parsed document holds a run of Tekton's. A definition that was never submitted is not one."""
    return next(_objects(content), None) is not None


def check_document(document: Document) -> None:
    """Raises what `read_captures` would for a malformed object, so that a caller can set the one file aside."""
    list(_read(document))


def read_captures(
    documents: Iterable[Document], suite: str | None = None, revision: str | None = None
) -> list[Capture]:
    """Raises `BadInputError` for a malformed object, and for tasks without any PipelineRun."""
    found = _latest(each for document in documents for each in _read(document))
    runs = [each for each in found if each.item.kind == "PipelineRun"]
    children, strays = _family(runs, [each for each in found if each.item.kind != "PipelineRun"])
    if strays:
        problem = f"{strays[0].document.source}: no PipelineRun was given for {counted(len(strays), 'TaskRun')}"
        if not runs:
            raise BadInputError(f"{problem}. Import runs and their tasks together: {GET_BOTH}")
        log.warning("%s, such as %s. They were left out.", problem, strays[0].item.name)
    captures = [_capture(run, children[run.item.identity], suite, revision) for run in runs]
    if partial := [each.pipeline_run for each in captures if each.pipeline_run.timed_tasks is None]:
        which = f"{counted(len(partial), 'PipelineRun')}, such as {partial[0].name}"
        log.warning("Task times are left empty for %s. Import runs and their tasks together: %s", which, GET_BOTH)
    return captures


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
            kind, version, metadata = item.get("kind"), item.get("apiVersion"), item.get("metadata")
            if isinstance(item.get("items"), list) and isinstance(kind, str):
                # The items of a PipelineRunList need not repeat their kind.
                pending.append((item["items"], {"kind": kind.removesuffix("List"), "apiVersion": version}))
            elif isinstance(version, str) and version.startswith("tekton.dev/") and kind in KINDS:
                was_submitted = item.get("status") or (isinstance(metadata, dict) and metadata.get("uid"))
                yield from [item] if was_submitted else []


def _read(document: Document) -> Iterator[_Found]:
    for number, item in enumerate(_objects(document.content), start=1):
        try:
            yield _Found(tekton_object(item), document)
        except msgspec.ValidationError as error:
            raise BadInputError(
                f"{document.source}: object {number}, a {item['kind']}, is not as Tekton writes it ({error}). "
                f"Save it again with: {GET_BOTH}"
            ) from None


def _latest(found: Iterable[_Found]) -> list[_Found]:
    """Of several captures of one object, the one that got furthest."""

    def progress(each: _Found) -> tuple[bool, int, int]:
        state = each.item.state
        return state.outcome != "running", len(state.retries_status or ()), len(state.child_references or ())

    return list({each.item.identity: each for each in sorted(found, key=progress)}.values())


def _family(runs: list[_Found], tasks: list[_Found]) -> tuple[dict[str, list[_Found]], list[_Found]]:
    """Each run's tasks, and the tasks of no run."""
    named, referring = defaultdict(list), defaultdict(list)
    for run, _ in runs:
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

    children: dict[str, list[_Found]] = defaultdict(list)
    strays: list[_Found] = []
    for task in tasks:
        namespace = task.item.metadata.namespace
        near = (run for run in candidates(task.item) if not namespace or run.metadata.namespace in (namespace, None))
        parent = next(near, None)
        (children[parent.identity] if parent else strays).append(task)
    return children, strays


def _began_during(task: TektonObject, run: TektonObject) -> bool:
    """Tells apart runs that had one name at different times."""
    began, start, end = task.state.start_time, run.state.start_time, run.state.finished_at
    return began is None or (start or began) <= began <= (end or began)


def _capture(found: _Found, children: list[_Found], suite: str | None, revision: str | None) -> Capture:
    tasks = sorted((child.item for child in children), key=lambda task: task.name)
    pipeline_run = read_run(found.item, tasks)
    release = tekton_release([found.item, *tasks])
    run = Run(
        f"tekton-{fingerprint({'pipeline_run_id': pipeline_run.pipeline_run_id})}",
        suite or "pipelines",
        revision or release or "unknown",
        started_at=pipeline_run.started_at or pipeline_run.created_at,
        finished_at=pipeline_run.finished_at,
        environment={"backend": "tekton", "imported": True},
        versions={"tekton": release} if release else {},
        error=None if pipeline_run.status == "succeeded" else ending(pipeline_run),
        source=found.document.source,
        source_hash=found.document.source_hash,
        measurements=measurements([pipeline_run]),
    )
    return Capture(run, pipeline_run, {each.document.source: each.document.source_hash for each in (found, *children)})
