"""The `tekton` backend: creates PipelineRuns, and follows all of them through three watches."""

import logging
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from perf_assets.benchmarks.pipelines.backend import Completions
from perf_assets.benchmarks.pipelines.calls import CallFailedError, NoAccessError, Timed, for_each
from perf_assets.benchmarks.pipelines.documents import parse_documents, read_file
from perf_assets.benchmarks.pipelines.kubernetes import Pod
from perf_assets.benchmarks.pipelines.model import PipelineRun
from perf_assets.benchmarks.pipelines.selection import Pipeline
from perf_assets.benchmarks.pipelines.tekton import RUN_LABEL, TektonObject, read_run, tekton_release
from perf_assets.benchmarks.pipelines.workloads import Workload
from perf_assets.engines.hosts import series_address
from perf_assets.engines.http import FIRST_CONTACT_S
from perf_assets.engines.tekton import manifests
from perf_assets.engines.tekton.client import CUSTOM_RUNS, PIPELINE_RUNS, PODS, TASK_RUNS, Item, Resource, TektonClient
from perf_assets.engines.tekton.informer import Change, Informer
from perf_assets.engines.tekton.watch_clock import WatchClock
from perf_assets.errors import BadInputError

log = logging.getLogger(__name__)

TAG_LABEL = "perf-assets/benchmark"
"""Tekton copies a run's labels to its TaskRuns and their pods."""
CATCH_UP_S = 1


class TektonBackend:
    name = "tekton"

    def __init__(self, client: TektonClient) -> None:
        url = client.http.url
        self.environment: dict[str, Any] = {"server": series_address(url)}
        if series_address(url) != url:
            # Without its port, only its name tells one cluster on this machine from another.
            self.environment["cluster"] = client.cluster_name
        self.place = {"server": url, "namespace": client.namespace}
        self.versions = {"tekton": release} if (release := client.release()) else {}
        self._client = client
        self._runs: dict[str, TektonObject] = {}
        self._deleted: set[str] = set()
        self._children: defaultdict[str | None, dict[tuple[str, str], TektonObject]] = defaultdict(dict)
        self._pods: dict[str, Pod] = {}
        self._clock = WatchClock()
        self._changed = threading.Condition()
        self._informers: list[Informer[Any]] = []

    def compile(self, pipelines: Sequence[Pipeline]) -> list[Timed[Any]]:
        return [self._manifest(pipeline) for pipeline in pipelines]

    def _manifest(self, pipeline: Pipeline) -> Timed[Any]:
        source, began = pipeline.source, time.perf_counter()
        if pipeline.is_script:
            raise BadInputError(f"{source} is Python, and tekton takes PipelineRun files. Use the backend kfp-tekton.")
        if isinstance(source, Workload):
            manifest = manifests.of_workload(source, self._client.version)
        else:
            manifest = manifests.of_documents(parse_documents(read_file(source), source), pipeline.parameters, source)
        if manifest["apiVersion"].removeprefix("tekton.dev/") not in self._client.served:
            served = ", ".join(self._client.served)
            raise BadInputError(f"{source} is {manifest['apiVersion']}, and {self._client.http.where} serves {served}.")
        seconds = time.perf_counter() - began
        self._dry_run(manifest, pipeline)
        return Timed(manifest, seconds)

    def _dry_run(self, manifest: dict[str, Any], pipeline: Pipeline) -> None:
        """What the server will refuse is said once, before any load, and not for each copy."""
        try:
            self._client.create(_named(manifest, pipeline.name, "dry-run"), dry_run=True)
        except CallFailedError as error:
            if error.status not in (400, 404, 413, 422):
                raise
            what = pipeline.source if isinstance(pipeline.source, Path) else pipeline.name
            raise BadInputError(f"{what} cannot run in the namespace {self._client.namespace}. {error}") from None

    def start(self, tag: str, completions: Completions) -> None:
        self._tag, self._completions = tag, completions
        self._inform(PIPELINE_RUNS, self._on_run)
        self._inform(TASK_RUNS, self._on_child)
        try:
            self._inform(PODS, self._on_pod, is_optional=True)
        except NoAccessError as error:
            self._do_without_pods(error)

    def _inform(
        self, resource: Resource[Item], on_change: Callable[[Change[Item]], None], *, is_optional: bool = False
    ) -> None:
        informer = Informer(self._client, resource, f"{TAG_LABEL}={self._tag}", on_change)
        self._informers.append(informer)

        def follow() -> None:
            try:
                informer.follow()
            except NoAccessError as error:
                if not is_optional:
                    raise
                self._do_without_pods(error)
            finally:
                informer.is_watching.set()

        self._completions.follow_with(follow)
        # Or the first run's events would arrive late.
        informer.is_watching.wait(FIRST_CONTACT_S)

    def _do_without_pods(self, error: NoAccessError) -> None:
        if error.status != 403:
            raise error
        log.warning(
            "This account may not list and watch pods in %s. Phases will be in whole seconds, and the controller's "
            "delay in making a pod will count as the pod's start.",
            self._client.namespace,
        )

    def _on_run(self, change: Change[TektonObject]) -> None:
        run = self._runs[change.item.identity] = change.item
        self._on_child(change)  # It may be a task of another run.
        if change.is_gone:
            self._deleted.add(run.identity)
        if change.is_gone or run.state.outcome != "running":
            self._completions.announce(run.identity)

    def _on_child(self, change: Change[TektonObject]) -> None:
        child = change.item
        with self._changed:
            self._clock.note_run(child, change.arrived_at)
            self._children[child.label(RUN_LABEL)][child.kind, child.name] = child
            self._changed.notify_all()

    def _on_pod(self, change: Change[Pod]) -> None:
        with self._changed:
            self._clock.note_pod(change.item, change.arrived_at)
            self._pods[change.item.name] = change.item
            self._changed.notify_all()

    def submit(self, package: dict[str, Any], name: str) -> Timed[str]:
        run, seconds = self._client.create(_named(package, name, self._tag))
        self._runs.setdefault(run.identity, run)
        return Timed(run.identity, seconds)

    def read(self, pipeline_run_id: str) -> PipelineRun:
        run = self._runs[pipeline_run_id]
        found = read_run(run, self._children_of, self._pods.get)
        if found.status == "running" and pipeline_run_id in self._deleted:
            return replace(found, status="cancelled", reason="It was deleted before it ended.")
        return replace(found, watched=self._clock.retimed(found))

    def _children_of(self, run: TektonObject) -> list[TektonObject]:
        """From the watch where it has them, since each list makes the server go through the whole namespace."""
        references, selector = run.state.child_references or [], f"{RUN_LABEL}={run.name}"
        awaited = [(each.kind, each.name) for each in references if each.kind == "TaskRun"]
        seen = self._children[run.name]

        def have_all_ended() -> bool:
            return all(key in seen and seen[key].state.outcome != "running" for key in awaited)

        def have_pods_ended() -> bool:
            names = (each.state.pod_name for each in seen.values() if each.state.outcome == "succeeded")
            return all(self._clock.has_pod_ended(name) for name in names if name and self._pods)

        with self._changed:
            # Each watch has its own connection, so the run's end can overtake its tasks' and their pods'.
            is_current = run.state.outcome == "running" or self._changed.wait_for(have_all_ended, CATCH_UP_S)
            self._changed.wait_for(have_pods_ended, CATCH_UP_S)
            children = list(seen.values())
        if not is_current:
            children += self._client.find(TASK_RUNS, selector)
        for kind in CUSTOM_RUNS.keys() & {each.kind for each in references}:
            children += self._client.find(CUSTOM_RUNS[kind], selector)
        if release := tekton_release(children):
            self.versions.setdefault("tekton", release)
        return children

    def cancel(self, pipeline_run_id: str) -> None:
        self._client.cancel(self._runs[pipeline_run_id].name)

    def stop(self) -> None:
        for informer in self._informers:
            informer.close()

    def remove(self, tag: str) -> None:
        for_each(self._client.delete, [run.name for run in self._client.find(PIPELINE_RUNS, f"{TAG_LABEL}={tag}")])


def _named(manifest: dict[str, Any], name: str, tag: str) -> dict[str, Any]:
    prefix = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "run"
    metadata = {
        "generateName": f"{prefix}-",
        "labels": manifest["metadata"].get("labels", {}) | {TAG_LABEL: tag},
        "annotations": manifest["metadata"].get("annotations", {}),
    }
    return manifest | {"metadata": metadata}
