"""Tekton's objects in one namespace of a Kubernetes API server.

It needs, in the group tekton.dev: create, list, watch, patch and delete on pipelineruns; list and watch on taskruns;
and list on customruns (before Tekton 0.47, runs). List and watch on pods are optional.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar
from urllib.parse import quote

import msgspec
from urllib3 import BaseHTTPResponse

from perf_assets.benchmarks.pipelines.calls import CallFailedError, Timed
from perf_assets.benchmarks.pipelines.kubernetes import KubernetesObject, Pod
from perf_assets.benchmarks.pipelines.tekton import TektonObject
from perf_assets.engines.http import FIRST_CONTACT_S
from perf_assets.engines.tekton.access import Cluster, open_cluster
from perf_assets.errors import RunFailedError

GROUP = "/apis/tekton.dev"
VERSIONS = ("v1", "v1beta1")
PAGE_SIZE = 250
WATCH_S = 60
CONTROLLER_NAMESPACES = ("tekton-pipelines", "openshift-pipelines")

Item = TypeVar("Item", bound=KubernetesObject)


@dataclass(frozen=True)
class Resource(Generic[Item]):
    plural: str
    shape: type[Item]
    api: str | None = None
    """Its path. By default that of Tekton's version in use."""


PIPELINE_RUNS, TASK_RUNS = Resource("pipelineruns", TektonObject), Resource("taskruns", TektonObject)
PODS = Resource("pods", Pod, "/api/v1")
CUSTOM_RUNS = {
    "CustomRun": Resource("customruns", TektonObject, f"{GROUP}/v1beta1"),
    "Run": Resource("runs", TektonObject, f"{GROUP}/v1alpha1"),
}


class _ConfigMap(msgspec.Struct):
    data: dict[str, str] = {}


class _Version(msgspec.Struct):
    version: str


class _Group(msgspec.Struct):
    versions: list[_Version]


class _Position(msgspec.Struct, rename={"resource_version": "resourceVersion", "next_page": "continue"}):
    resource_version: str = ""
    next_page: str = ""


class Page(msgspec.Struct, Generic[Item]):
    items: list[Item]
    metadata: _Position


class TektonClient:
    def __init__(self, cluster: Cluster, namespace: str | None = None, api_version: str | None = None) -> None:
        self.http = http = cluster.http
        self.cluster_name = cluster.name
        self.namespace = namespace or cluster.namespace or "default"
        try:
            group = http.call("GET", GROUP, _Group, timeout_s=FIRST_CONTACT_S).value
        except CallFailedError as error:
            if error.status != 404:
                raise
            raise RunFailedError(
                f"{http.where} has no Tekton CRDs. Install Tekton Pipelines there, or choose another --context "
                "(under tekton in the Launchpad)."
            ) from None
        self.served = [each.version for each in group.versions]
        wanted = [api_version] if api_version else VERSIONS
        self.version = next((each for each in wanted if each in self.served), "")
        if not self.version:
            raise RunFailedError(f"{http.where} serves Tekton {', '.join(self.served)}, but not {' or '.join(wanted)}.")

    def release(self) -> str | None:
        """Tekton's version, from the ConfigMap that it lets every user read. A build from source has none."""
        for namespace in CONTROLLER_NAMESPACES:
            with suppress(CallFailedError):
                path = f"/api/v1/namespaces/{namespace}/configmaps/pipelines-info"
                version = self.http.call("GET", path, _ConfigMap, timeout_s=FIRST_CONTACT_S).value.data.get("version")
                return version if version != "devel" else None
        return None

    def create(self, manifest: dict[str, Any], *, dry_run: bool = False) -> Timed[TektonObject]:
        path = self._path(replace(PIPELINE_RUNS, api=f"/apis/{manifest['apiVersion']}"))
        # Otherwise a misspelt field is dropped, and something else is measured than was meant.
        query = {"fieldValidation": "Strict", "dryRun": "All" if dry_run else None}
        return self.http.call("POST", path, TektonObject, query, manifest)

    def cancel(self, name: str) -> None:
        patch, path = {"spec": {"status": "Cancelled"}}, f"{self._path(PIPELINE_RUNS)}/{name}"
        self.http.call("PATCH", path, TektonObject, body=patch, content_type="application/merge-patch+json")

    def delete(self, name: str) -> None:
        """Kubernetes then deletes the run's TaskRuns and pods."""
        try:
            self.http.call("DELETE", f"{self._path(PIPELINE_RUNS)}/{name}", dict, {"propagationPolicy": "Background"})
        except CallFailedError as error:
            if error.status != 404:
                raise

    def pages(self, resource: Resource[Item], selector: str) -> Iterator[Page[Item]]:
        query = {"labelSelector": selector, "limit": PAGE_SIZE}
        shape = Page[resource.shape]  # type: ignore[name-defined]
        while True:
            yield (page := self.http.call("GET", self._path(resource), shape, query).value)
            if not page.metadata.next_page:
                return
            query["continue"] = page.metadata.next_page

    def find(self, resource: Resource[Item], selector: str) -> list[Item]:
        return [item for page in self.pages(resource, selector) for item in page.items]

    def watch(self, resource: Resource[Item], selector: str, since: str) -> AbstractContextManager[BaseHTTPResponse]:
        query = {"labelSelector": selector, "watch": "true", "resourceVersion": since, "timeoutSeconds": WATCH_S}
        query["allowWatchBookmarks"] = "true"
        return self.http.stream(self._path(resource), query, WATCH_S + self.http.timeout_s)

    def _path(self, resource: Resource[Item]) -> str:
        api = resource.api or f"{GROUP}/{self.version}"
        return f"{api}/namespaces/{quote(self.namespace, safe='')}/{resource.plural}"


def connect(
    kubeconfig: str | None = None,
    context: str | None = None,
    namespace: str | None = None,
    api_version: str | None = None,
    timeout_s: float = 30,
) -> TektonClient:
    return TektonClient(open_cluster(kubeconfig, context, timeout_s), namespace, api_version)
