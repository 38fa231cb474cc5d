"""Tekton's objects in one namespace of a Kubernetes API server.

It needs, in the group tekton.dev: create, list, watch, patch and delete on pipelineruns; list and watch on taskruns;
and list on customruns (before Tekton 0.47, runs).
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any
from urllib.parse import quote

import msgspec
from urllib3 import BaseHTTPResponse

from perf_assets.benchmarks.pipelines.calls import CallFailedError, Timed
from perf_assets.benchmarks.pipelines.tekton import TektonObject
from perf_assets.engines.http import FIRST_CONTACT_S, Http
from perf_assets.engines.tekton.access import open_cluster
from perf_assets.errors import RunFailedError

GROUP = "/apis/tekton.dev"
VERSIONS = ("v1", "v1beta1")
PAGE_SIZE = 250
WATCH_S = 60


class _Version(msgspec.Struct):
    version: str


class _Group(msgspec.Struct):
    versions: list[_Version]


class _Position(msgspec.Struct, rename={"resource_version": "resourceVersion", "next_page": "continue"}):
    resource_version: str = ""
    next_page: str = ""


class Page(msgspec.Struct):
    items: list[TektonObject]
    metadata: _Position


class TektonClient:
    def __init__(self, http: Http, namespace: str, api_version: str | None = None) -> None:
        self.http = http
        self.namespace = namespace
        try:
            group = http.call("GET", GROUP, _Group, timeout_s=FIRST_CONTACT_S).value
        except CallFailedError as error:
            if error.status != 404:
                raise
            raise RunFailedError(
                f"{http.where} has no Tekton CRDs. Install Tekton Pipelines there, or choose another --context."
            ) from None
        self.served = [each.version for each in group.versions]
        wanted = [api_version] if api_version else VERSIONS
        self.version = next((each for each in wanted if each in self.served), "")
        if not self.version:
            raise RunFailedError(f"{http.where} serves Tekton {', '.join(self.served)}, but not {' or '.join(wanted)}.")

    def create(self, manifest: dict[str, Any], *, dry_run: bool = False) -> Timed[TektonObject]:
        path = self._path("pipelineruns", manifest["apiVersion"].rpartition("/")[2])
        # Otherwise a misspelt field is dropped, and something else is measured than was meant.
        query = {"fieldValidation": "Strict", "dryRun": "All" if dry_run else None}
        return self.http.call("POST", path, TektonObject, query, manifest)

    def cancel(self, name: str) -> None:
        patch, path = {"spec": {"status": "Cancelled"}}, f"{self._path('pipelineruns')}/{name}"
        self.http.call("PATCH", path, TektonObject, body=patch, content_type="application/merge-patch+json")

    def delete(self, name: str) -> None:
        """Kubernetes then deletes the run's TaskRuns and pods."""
        try:
            self.http.call("DELETE", f"{self._path('pipelineruns')}/{name}", dict, {"propagationPolicy": "Background"})
        except CallFailedError as error:
            if error.status != 404:
                raise

    def pages(self, plural: str, selector: str, version: str | None = None) -> Iterator[Page]:
        query = {"labelSelector": selector, "limit": PAGE_SIZE}
        while True:
            yield (page := self.http.call("GET", self._path(plural, version), Page, query).value)
            if not page.metadata.next_page:
                return
            query["continue"] = page.metadata.next_page

    def find(self, plural: str, selector: str, version: str | None = None) -> list[TektonObject]:
        return [item for page in self.pages(plural, selector, version) for item in page.items]

    def watch(self, plural: str, selector: str, since: str) -> AbstractContextManager[BaseHTTPResponse]:
        query = {"labelSelector": selector, "watch": "true", "resourceVersion": since, "timeoutSeconds": WATCH_S}
        query["allowWatchBookmarks"] = "true"
        return self.http.stream(self._path(plural), query, WATCH_S + self.http.timeout_s)

    def _path(self, plural: str, version: str | None = None) -> str:
        return f"{GROUP}/{version or self.version}/namespaces/{quote(self.namespace, safe='')}/{plural}"


def connect(
    kubeconfig: str | None = None,
    context: str | None = None,
    namespace: str | None = None,
    api_version: str | None = None,
    timeout_s: float = 30,
) -> TektonClient:
    http, default_namespace = open_cluster(kubeconfig, context, timeout_s)
    return TektonClient(http, namespace or default_namespace or "default", api_version)
