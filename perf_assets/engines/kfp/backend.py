"""The `kfp` and `kfp-tekton` backends. KFP has no watch, so one list a second follows all the runs."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from perf_assets.benchmarks.pipelines.backend import Endings
from perf_assets.benchmarks.pipelines.calls import CallFailedError, Timed, persistently
from perf_assets.benchmarks.pipelines.model import PipelineRun
from perf_assets.benchmarks.pipelines.plan import Pipeline
from perf_assets.engines.kfp.client import KfpClient
from perf_assets.engines.kfp.compiler import Compiler
from perf_assets.engines.kfp.packages import TEKTON, Package

POLL_S = 1.0


class KfpBackend:
    def __init__(self, client: KfpClient, experiment: str, kfp_tekton_python: str | None = None) -> None:
        self.name = "kfp-tekton" if kfp_tekton_python else "kfp"
        self.environment: dict[str, Any] = {"server": client.http.url, "api": client.dialect.name}
        self.place = self.environment | {"namespace": client.namespace, "experiment": experiment}
        self.versions = {"kfp-server": client.release or "unknown"}
        self._client = client
        self._compiler = Compiler(TEKTON if kfp_tekton_python else client.dialect.formats[0], kfp_tekton_python)
        self._experiment = experiment
        self._task_names: dict[str, Collection[str]] = {}

    def compile(self, pipelines: Sequence[Pipeline]) -> list[Timed[Any]]:
        compiled = self._compiler.compile(pipelines)
        for pipeline, (package, _) in zip(pipelines, compiled, strict=True):
            self._client.check_takes(package, pipeline.source)
        self.versions |= self._compiler.versions
        return compiled

    def start(self, tag: str, endings: Endings) -> None:
        self._tag, self._endings = tag, endings
        found = self._client.find_experiment(self._experiment)
        self._experiment_id = found.identity if found else self._client.create_experiment(self._experiment, tag).value
        endings.follow_with(lambda: self._follow(endings))

    def _follow(self, endings: Endings) -> None:
        while not endings.stopped.wait(POLL_S):
            for run_id in self._client.ended(self._experiment_id, self._tag, endings.awaited()):
                endings.announce(run_id)

    def submit(self, package: Package, name: str) -> Timed[str]:
        submitted = self._client.create_run(name, self._tag, self._experiment_id, package)
        self._task_names[submitted.value] = package.task_names.values()
        return submitted

    def read(self, pipeline_run_id: str) -> PipelineRun:
        get = partial(self._client.get_run, pipeline_run_id, self._task_names[pipeline_run_id])
        try:
            # After Ctrl-C, nobody wants to wait for a server to come back.
            return (get() if self._endings.stopped.is_set() else persistently(get)).value
        except CallFailedError as error:
            if error.status != 404:
                raise
            return PipelineRun(pipeline_run_id, "cancelled", reason="It was deleted before its end was seen.")

    def cancel(self, pipeline_run_id: str) -> None:
        self._client.terminate_run(pipeline_run_id)

    def stop(self) -> None:
        """The follower ends by itself."""

    def remove(self, tag: str) -> None:
        self._client.remove(tag, self._experiment)
