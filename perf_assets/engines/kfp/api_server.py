"""A KFP server with one pipeline to run, as the `kfp-api` suite sees it."""

from collections.abc import Collection, Mapping
from typing import Any

from perf_assets.benchmarks.pipelines.calls import Timed
from perf_assets.benchmarks.pipelines.documents import content_hash
from perf_assets.benchmarks.pipelines.model import PipelineRun
from perf_assets.benchmarks.pipelines.selection import select_pipelines
from perf_assets.engines.hosts import series_address
from perf_assets.engines.kfp import packages
from perf_assets.engines.kfp.client import KfpClient
from perf_assets.engines.kfp.compiler import Compiler
from perf_assets.errors import BadInputError


class ApiServer:
    def __init__(self, client: KfpClient, location: str, parameters: Mapping[str, Any], image: str) -> None:
        """`location` is a built-in workload, a file or a URL."""
        if packages.is_url(location):
            self.pipeline = packages.public_url(location)
            content = packages.download(location, client.http.timeout_s)
            package = packages.prepare(packages.unpack(content, self.pipeline), parameters, self.pipeline)
            self.inputs = {self.pipeline: content_hash(content)}
        else:
            selection = select_pipelines([location], parameters=parameters, image=image)
            if len(selection.pipelines) > 1:
                raise BadInputError(f"{location} lists several pipelines. Give one, or use `bench pipelines`.")
            [(package, _)] = Compiler(client.dialect.formats[0]).compile(selection.pipelines)
            self.pipeline, self.inputs = selection.pipelines[0].name, selection.inputs
        self._package = client.adapted(package, self.pipeline)
        self.place: dict[str, Any] = {"backend": "kfp", "server": client.http.url, "api": client.dialect.name}
        self.environment: dict[str, Any] = self.place | {"server": series_address(client.http.url)}
        self.place["namespace"] = client.namespace
        self.release = client.release
        self._client = client

    def upload_pipeline(self, tag: str) -> Timed[Any]:
        uploaded = self._client.upload(tag, self._package)
        self._version = uploaded.value
        return uploaded

    def create_experiment(self, tag: str) -> Timed[Any]:
        created = self._client.create_experiment(tag, tag)
        self._tag, self._experiment_id = tag, created.value
        return created

    def create_run(self, name: str) -> Timed[str]:
        return self._client.create_run(name, self._tag, self._experiment_id, self._package, self._version)

    def get_run(self, run_id: str) -> Timed[PipelineRun]:
        return self._client.get_run(run_id)

    def terminate_run(self, run_id: str) -> None:
        self._client.terminate_run(run_id)

    def delete_run(self, run_id: str) -> Timed[Any]:
        return self._client.delete_run(run_id)

    def list_runs(self, page_size: int) -> Timed[Any]:
        return self._client.list_runs(self._experiment_id, page_size)

    def ended(self, run_ids: Collection[str]) -> set[str]:
        return self._client.ended(self._experiment_id, run_ids)

    def remove(self, tag: str) -> None:
        self._client.remove(tag, experiment_name=tag)
