"""The `kfp` and `kfp-tekton` backends. KFP has no watch, so one list a second follows all the runs."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import tenacity

from perf_assets.benchmarks.pipelines.backend import Completions
from perf_assets.benchmarks.pipelines.calls import CallFailedError, Timed, retrying, with_retries
from perf_assets.benchmarks.pipelines.model import PipelineRun
from perf_assets.benchmarks.pipelines.selection import Pipeline
from perf_assets.engines.hosts import series_address
from perf_assets.engines.kfp.client import KfpClient
from perf_assets.engines.kfp.compiler import Compiler
from perf_assets.engines.kfp.packages import TEKTON, Package
from perf_assets.engines.kfp.replies import Dependencies

log = logging.getLogger(__name__)

POLL_S = 1.0


class KfpBackend:
    def __init__(self, client: KfpClient, experiment: str, kfp_tekton_python: str | None = None) -> None:
        self.name = "kfp-tekton" if kfp_tekton_python else "kfp"
        address = {"server": client.http.url, "api": client.dialect.name}
        self.environment: dict[str, Any] = address | {"server": series_address(client.http.url)}
        self.place: dict[str, Any] = {**address, "namespace": client.namespace, "experiment": experiment}
        self.versions = {"kfp-server": client.release or "unknown"}
        self._client = client
        self._compiler = Compiler(TEKTON if kfp_tekton_python else client.dialect.formats[0], kfp_tekton_python)
        self._experiment = experiment
        self._declared: dict[str, Dependencies] = {}
        self._gives_no_tasks = False

    def compile(self, pipelines: Sequence[Pipeline]) -> list[Timed[Any]]:
        compiled = self._compiler.compile(pipelines)
        self.versions |= self._compiler.versions
        return [
            Timed(self._client.adapted(package, pipeline.source), seconds)
            for pipeline, (package, seconds) in zip(pipelines, compiled, strict=True)
        ]

    def start(self, tag: str, completions: Completions) -> None:
        self._tag, self._completions = tag, completions
        found = self._client.find_experiment(self._experiment)
        self._experiment_id = found.identity if found else self._client.create_experiment(self._experiment, tag).value
        completions.follow_with(lambda: self._follow(completions))

    def _follow(self, completions: Completions) -> None:
        while not completions.stopped.wait(POLL_S):
            for run_id in self._client.ended(self._experiment_id, completions.awaited()):
                completions.announce(run_id)

    def submit(self, package: Package, name: str) -> Timed[str]:
        submitted = self._client.create_run(name, self._tag, self._experiment_id, package)
        self._declared[submitted.value] = package.dependencies
        return submitted

    def read(self, pipeline_run_id: str) -> PipelineRun:
        get = partial(self._client.get_run_with_tasks, pipeline_run_id, self._declared[pipeline_run_id])
        try:
            # After Ctrl-C, nobody wants to wait for a server to come back.
            return get()[0] if self._completions.stopped.is_set() else self._once_tasks_are_stored(get)
        except CallFailedError as error:
            if error.status != 404:
                raise
            return PipelineRun(pipeline_run_id, "cancelled", reason="It was deleted before its end was seen.")

    def _once_tasks_are_stored(self, get: Callable[[], tuple[PipelineRun, bool]]) -> PipelineRun:
        """A task that still shows as running afterwards is `unknown`, which leaves the run's sums empty."""
        waiting = retrying().copy(
            retry=tenacity.retry_if_result(lambda read: read[1] and not (self._gives_no_tasks and not read[0].tasks)),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        last_read: tuple[PipelineRun, bool] = waiting(with_retries, get)
        run, is_behind = last_read
        if run.status == "succeeded" and all(each.status == "unknown" for each in run.tasks or ()):
            if not self._gives_no_tasks:
                log.warning("%s gives no tasks for its runs, so task times are left empty.", self._client.http.where)
            self._gives_no_tasks = True
        if not is_behind or run.tasks is None:
            return run
        log.warning("%s has not stored the last tasks of %s.", self._client.http.where, run.pipeline_run_id)
        tasks = (
            replace(task, status="unknown") if task.status == "running" or task.task_run is None else task
            for task in run.tasks
        )
        return replace(run, tasks=tuple(tasks))

    def cancel(self, pipeline_run_id: str) -> None:
        self._client.terminate_run(pipeline_run_id)

    def stop(self) -> None:
        """The follower ends by itself."""

    def remove(self, tag: str) -> None:
        self._client.remove(tag, self._experiment)
