"""A KFP API server, in whichever dialect it speaks."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

import urllib3

from perf_assets.benchmarks.pipelines.calls import CallFailedError, Timed, for_each, with_retries
from perf_assets.benchmarks.pipelines.model import PipelineRun
from perf_assets.engines.http import FIRST_CONTACT_S, Http
from perf_assets.engines.kfp.access import NAMESPACE
from perf_assets.engines.kfp.dialects import DIALECTS, V2, Dialect, Fields, Version
from perf_assets.engines.kfp.packages import TEKTON, Package
from perf_assets.engines.kfp.replies import Dependencies, Health, Listing, Named, RunReply, read_run
from perf_assets.engines.tekton.manifests import as_v1beta1
from perf_assets.errors import BadInputError, NotConfiguredError, RunFailedError

Shape = TypeVar("Shape")

LARGEST_PAGE = 200
MOST_IDS = 100
"""In one filter, which must fit the 8 kB that proxies allow an address."""
FIRST_WITH_TEKTON_V1 = (1, 8)
"""Earlier releases of kfp-tekton take only v1beta1, which later ones convert."""
NEWEST_FIRST = "created_at desc"


@dataclass(frozen=True)
class KfpClient:
    http: Http
    dialect: Dialect
    namespace: str | None = None
    release: str | None = None

    def adapted(self, package: Package, source: object) -> Package:
        """The package as this server takes it. Raises `BadInputError` if it takes no such format."""
        if package.format not in self.dialect.formats:
            others = " or ".join(name for name, each in DIALECTS.items() if package.format in each.formats)
            raise BadInputError(
                f"{source} is a {package.format}, which the {self.dialect.name} API does not take. "
                f"Give --api {others} (the kfp resource's api in the Launchpad) if the server has that."
            )
        release = re.match(r"v?(\d+)\.(\d+)", self.release or "")
        if package.format != TEKTON or (release and (int(release[1]), int(release[2])) >= FIRST_WITH_TEKTON_V1):
            return package
        try:
            return replace(package, documents=[as_v1beta1(package.documents[0])])
        except (AttributeError, TypeError):
            raise BadInputError(f"{source} is not a well-formed {TEKTON}. Compile it again.") from None

    def upload(self, name: str, package: Package) -> Timed[Version]:
        form = {"uploadfile": ("pipeline.yaml", package.text, "application/yaml")}
        body, content_type = urllib3.encode_multipart_formdata(form)
        query = {"name": name, "namespace": self.namespace}
        pipeline, seconds = self._call("POST", "/pipelines/upload", Named, query, body, content_type=content_type)
        if not (versions := self._versions(pipeline.identity)):
            raise RunFailedError(f"{self.http.where} made no version of the uploaded pipeline. See the server's log.")
        return Timed(Version(pipeline.identity, versions[0]), seconds)

    def create_experiment(self, name: str, tag: str) -> Timed[str]:
        body = self.dialect.experiment(name, _made_by(tag), self.namespace)
        experiment, seconds = self._call("POST", "/experiments", Named, body=body)
        return Timed(experiment.identity, seconds)

    def find_experiment(self, name: str) -> Named | None:
        return next(iter(self._named("experiments", name)), None)

    def create_run(
        self, name: str, tag: str, experiment_id: str, package: Package, version: Version | None = None
    ) -> Timed[str]:
        body = self.dialect.run(f"{name[:90]} {tag}", experiment_id, package, version)
        run, seconds = self._call("POST", "/runs", RunReply, body=body)
        if not run.identity:
            raise CallFailedError(f"{self.http.where} answered POST /runs without a run's id.", 200)
        return Timed(run.identity, seconds)

    def get_run(self, run_id: str, declared: Dependencies | None = None) -> Timed[PipelineRun]:
        reply, seconds = self._call("GET", _run_path(run_id), RunReply)
        return Timed(read_run(reply, declared or {}), seconds)

    def get_run_with_tasks(self, run_id: str, declared: Dependencies) -> tuple[PipelineRun, bool]:
        """The run, from the server's best record of its tasks, and whether that record lags behind the run's end."""
        reply = self._call("GET", _run_path(run_id), RunReply).value
        if isinstance(self.dialect, V2) and not reply.tasks:
            # v2beta1 does not tie a task to its pod. The older API has the workflow itself, which does.
            with _unless_absent():
                older = replace(self, dialect=DIALECTS["v1beta1"])._call("GET", _run_path(run_id), RunReply).value
                reply.pipeline_runtime = older.pipeline_runtime
            if not reply.nodes and not reply.manifest:
                with _unless_absent():
                    reply.tasks = [
                        task for page in self._pages(f"{_run_path(run_id)}/tasks", {}) for task in page.tasks
                    ]
        run = read_run(reply, declared)
        # KFP stores a run's end before its tasks' last states.
        is_behind = reply.has_open_nodes or run.tasks is None or any(task.status == "running" for task in run.tasks)
        return run, is_behind and run.status in ("succeeded", "failed")

    def list_runs(self, experiment_id: str, page_size: int) -> Timed[int]:
        """The first page, as KFP's own UI asks for it."""
        query = self.dialect.in_experiment(experiment_id, self.namespace)
        page, seconds = self._call("GET", "/runs", Listing, query | {"page_size": page_size, "sort_by": NEWEST_FIRST})
        return Timed(len(page.runs), seconds)

    def ended(self, experiment_id: str, run_ids: Collection[str]) -> set[str]:
        """Those of `run_ids` that have ended, or are gone. It asks for no others, since a listed run comes whole."""
        ordered, running = sorted(run_ids), set()
        for first in range(0, len(ordered), MOST_IDS):
            wanted = self.dialect.run_filter(ordered[first : first + MOST_IDS])
            runs = with_retries(partial(self._runs, experiment_id, wanted))
            running |= {run.identity for run in runs if run.outcome == "running"}
        return set(run_ids) - running

    def _runs(self, experiment_id: str, wanted: str) -> list[RunReply]:
        query = self.dialect.in_experiment(experiment_id, self.namespace) | {"filter": wanted}
        return [run for page in self._pages("/runs", query) for run in page.runs]

    def terminate_run(self, run_id: str) -> None:
        self._call("POST", _run_path(run_id) + self.dialect.terminate, dict)

    def delete_run(self, run_id: str) -> Timed[Any]:
        return self._call("DELETE", _run_path(run_id), dict)

    def remove(self, tag: str, experiment_name: str) -> None:
        """What carries the tag, in the order that the server accepts: runs, versions, pipeline, experiment."""
        experiment = self.find_experiment(experiment_name)
        if experiment:
            runs = self._runs(experiment.identity, self.dialect.name_filter("IS_SUBSTRING", tag))
            # These will be deleted, so the server's filter is not taken on trust.
            ours = [run.identity for run in runs if (run.display_name or run.name).endswith(tag)]
            for_each(self._delete, map(_run_path, ours))
        for pipeline in self._named("pipelines", tag):
            for version_id in self._versions(pipeline.identity):
                self._delete(f"{self.dialect.versions(pipeline.identity)[0]}/{version_id}")
            self._delete(f"/pipelines/{pipeline.identity}")
        is_ours = experiment and experiment.description == _made_by(tag)
        if experiment and is_ours and not self.list_runs(experiment.identity, 1).value:
            self._delete(f"/experiments/{experiment.identity}")

    def _delete(self, path: str) -> None:
        try:
            with_retries(lambda: self._call("DELETE", path, dict))
        except CallFailedError as error:
            if error.status != 404:
                raise

    def _named(self, plural: str, name: str) -> list[Named]:
        query = self.dialect.in_namespace(self.namespace) | {"filter": self.dialect.name_filter("EQUALS", name)}
        found = (each for page in self._pages(f"/{plural}", query) for each in getattr(page, plural))
        # The server's database ignores case, for the filter as for the rule that names differ.
        return [each for each in found if name.lower() in (each.name.lower(), each.display_name.lower())]

    def _versions(self, pipeline_id: str) -> list[str]:
        pages = self._pages(*self.dialect.versions(pipeline_id))
        return [each.identity for page in pages for each in page.pipeline_versions or page.versions]

    def _pages(self, path: str, query: Fields) -> Iterator[Listing]:
        tokens = [""]
        while True:
            paging = {"page_size": LARGEST_PAGE, "page_token": tokens[-1]}
            yield (page := self._call("GET", path, Listing, query | paging).value)
            if page.next_page_token in tokens:
                return
            tokens.append(page.next_page_token)

    def _call(
        self, method: str, path: str, shape: type[Shape], query: Fields | None = None, body: Any = None, **options: Any
    ) -> Timed[Shape]:
        return self.http.call(method, f"/apis/{self.dialect.name}{path}", shape, query, body, **options)


def connect(http: Http, namespace: str | None, apis: Sequence[str]) -> KfpClient:
    """Speaks the first of `apis` that the server has. Listing experiments also shows that we are let in."""
    for name in apis:
        dialect, health = DIALECTS[name], Health()
        try:
            with suppress(_NoSuchPathError):
                health = _probe(http, f"/apis/{name}/healthz", Health, {})
            if health.multi_user and not namespace:
                raise NotConfiguredError(f"{http.where} serves several users. Give {NAMESPACE}.")
            _probe(http, f"/apis/{name}/experiments", Listing, dialect.in_namespace(namespace) | {"page_size": 1})
        except _NoSuchPathError:
            continue
        return KfpClient(http, dialect, namespace, health.release)
    raise RunFailedError(
        f"{http.where} has no {' or '.join(apis)} API. Check the address and its path: behind Kubeflow's gateway it "
        "ends in /pipeline. If that shows a login page, set KFP_TOKEN or KFP_COOKIES."
    )


class _NoSuchPathError(Exception):
    pass


def _probe(http: Http, path: str, shape: type[Shape], query: Fields) -> Shape:
    try:
        return http.call("GET", path, shape, query, timeout_s=FIRST_CONTACT_S).value
    except CallFailedError as error:
        # KFP's web front end answers a path that it does not know with its page.
        if error.status in (200, 404, 501):
            raise _NoSuchPathError from None
        raise


@contextmanager
def _unless_absent() -> Iterator[None]:
    """For a call that only some releases answer."""
    try:
        yield
    except CallFailedError as error:
        if error.status is None or error.status in (429, 502, 503, 504):
            raise


def _run_path(run_id: str) -> str:
    return f"/runs/{quote(run_id, safe='')}"


def _made_by(tag: str) -> str:
    return f"Made by the benchmark {tag}."
