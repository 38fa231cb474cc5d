"""The `tekton` backend: creates PipelineRuns, and follows all of them through two watches."""

import re
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from perf_assets.benchmarks.pipelines.backend import Endings
from perf_assets.benchmarks.pipelines.calls import CallFailedError, Timed, for_each
from perf_assets.benchmarks.pipelines.documents import parse_documents, read_file
from perf_assets.benchmarks.pipelines.model import PipelineRun
from perf_assets.benchmarks.pipelines.plan import Pipeline
from perf_assets.benchmarks.pipelines.tekton import RUN_LABEL, TektonObject, read_run, tekton_release
from perf_assets.benchmarks.pipelines.workloads import Workload
from perf_assets.engines.tekton import manifests
from perf_assets.engines.tekton.client import TektonClient
from perf_assets.engines.tekton.mirror import Mirror
from perf_assets.errors import BadInputError

TAG_LABEL = "perf-assets/benchmark"
"""Tekton copies a run's labels to its TaskRuns."""
CUSTOM_KINDS = {"CustomRun": ("customruns", "v1beta1"), "Run": ("runs", "v1alpha1")}
CATCH_UP_S = 1


class TektonBackend:
    name = "tekton"

    def __init__(self, client: TektonClient) -> None:
        self.environment: dict[str, Any] = {"server": client.http.url}
        self.place = self.environment | {"namespace": client.namespace}
        self.versions: dict[str, str] = {}
        self._client = client
        self._runs: dict[str, TektonObject] = {}
        self._deleted: set[str] = set()
        self._task_runs: defaultdict[str | None, dict[str, TektonObject]] = defaultdict(dict)
        self._changed = threading.Condition()
        self._mirrors: list[Mirror] = []

    def compile(self, pipelines: Sequence[Pipeline]) -> list[Timed[Any]]:
        return [self._manifest(pipeline) for pipeline in pipelines]

    def _manifest(self, pipeline: Pipeline) -> Timed[Any]:
        source, began = pipeline.source, time.perf_counter()
        if pipeline.is_script:
            raise BadInputError(f"{source} is Python, and tekton takes PipelineRun files. Use --backend kfp-tekton.")
        if isinstance(source, Workload):
            manifest = manifests.of_workload(source, self._client.version)
        else:
            manifest = manifests.of_documents(parse_documents(read_file(source), source), pipeline.parameters, source)
        if manifest["apiVersion"].removeprefix("tekton.dev/") not in self._client.served:
            served = ", ".join(self._client.served)
            raise BadInputError(f"{source} is {manifest['apiVersion']}, and {self._client.http.where} serves {served}.")
        seconds = time.perf_counter() - began
        self._rehearse(manifest, pipeline)
        return Timed(manifest, seconds)

    def _rehearse(self, manifest: dict[str, Any], pipeline: Pipeline) -> None:
        """What the server will refuse is said once, before any load, and not for each copy."""
        try:
            self._client.create(_named(manifest, pipeline.name, "dry-run"), dry_run=True)
        except CallFailedError as error:
            if error.status not in (400, 404, 413, 422):
                raise
            what = pipeline.source if isinstance(pipeline.source, Path) else pipeline.name
            raise BadInputError(f"{what} cannot run in the namespace {self._client.namespace}. {error}") from None

    def start(self, tag: str, endings: Endings) -> None:
        self._tag, self._endings = tag, endings
        for plural, on_change in (("pipelineruns", self._on_run), ("taskruns", self._on_task_run)):
            self._mirrors.append(Mirror(self._client, plural, f"{TAG_LABEL}={tag}", on_change))
            endings.follow_with(self._mirrors[-1].follow)

    def _on_run(self, run: TektonObject, is_gone: bool) -> None:
        self._runs[run.identity] = run
        if is_gone:
            self._deleted.add(run.identity)
        if is_gone or run.state.outcome != "running":
            self._endings.announce(run.identity)

    def _on_task_run(self, task_run: TektonObject, _is_gone: bool) -> None:
        with self._changed:
            self._task_runs[task_run.label(RUN_LABEL)][task_run.name] = task_run
            self._changed.notify_all()

    def submit(self, package: dict[str, Any], name: str) -> Timed[str]:
        run, seconds = self._client.create(_named(package, name, self._tag))
        self._runs.setdefault(run.identity, run)
        return Timed(run.identity, seconds)

    def read(self, pipeline_run_id: str) -> PipelineRun:
        run = self._runs[pipeline_run_id]
        children = self._children(run)
        if release := tekton_release(children):
            self.versions["tekton"] = release
        found = read_run(run, children)
        if found.status == "running" and pipeline_run_id in self._deleted:
            return replace(found, status="cancelled", reason="It was deleted before it ended.")
        return found

    def _children(self, run: TektonObject) -> list[TektonObject]:
        """From the watch where it has them, since each list makes the server go through the whole namespace."""
        references, selector = run.state.child_references or [], f"{RUN_LABEL}={run.name}"
        names = [each.name for each in references if each.kind == "TaskRun"]

        def have_all_ended() -> bool:
            seen = self._task_runs[run.name]
            return all(name in seen and seen[name].state.outcome != "running" for name in names)

        with self._changed:
            is_current = run.state.outcome == "running" or self._changed.wait_for(have_all_ended, CATCH_UP_S)
            children = list(self._task_runs[run.name].values())
        if not is_current:
            children += self._client.find("taskruns", selector)
        for kind in CUSTOM_KINDS.keys() & {each.kind for each in references}:
            plural, version = CUSTOM_KINDS[kind]
            children += self._client.find(plural, selector, version)
        return children

    def cancel(self, pipeline_run_id: str) -> None:
        self._client.cancel(self._runs[pipeline_run_id].name)

    def stop(self) -> None:
        for mirror in self._mirrors:
            mirror.close()

    def remove(self, tag: str) -> None:
        for_each(self._client.delete, [run.name for run in self._client.find("pipelineruns", f"{TAG_LABEL}={tag}")])


def _named(manifest: dict[str, Any], name: str, tag: str) -> dict[str, Any]:
    prefix = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "run"
    metadata = {
        "generateName": f"{prefix}-",
        "labels": manifest["metadata"].get("labels", {}) | {TAG_LABEL: tag},
        "annotations": manifest["metadata"].get("annotations", {}),
    }
    return manifest | {"metadata": metadata}
