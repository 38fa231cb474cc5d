"""Tekton's objects in one namespace of a Kubernetes API server.

It needs, in the group tekton.dev: create, list, watch, patch and delete on pipelineruns; list and watch on taskruns;
and list on customruns (before Tekton 0.47, runs).
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import yaml
from urllib3 import BaseHTTPResponse

from perf_assets.benchmarks.pipelines.calls import CallFailedError, Timed
from perf_assets.benchmarks.pipelines.tekton import TektonObject
from perf_assets.engines.http import FIRST_CONTACT_S, Advice, Http
from perf_assets.errors import BadInputError, NotConfiguredError, RunFailedError

GROUP = "/apis/tekton.dev"
VERSIONS = ("v1", "v1beta1")
PAGE_SIZE = 250
WATCH_S = 60
POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
ADVICE = Advice(
    unreachable="Check that the cluster is up, and that the kubeconfig's context is the right one.",
    untrusted="Check the kubeconfig's certificate-authority.",
    unauthenticated="Log in to the cluster again, or check the kubeconfig's user.",
    forbidden="Choose another --namespace, or ask for a role there that may run and watch PipelineRuns and TaskRuns.",
)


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

    def create(self, manifest: dict[str, Any]) -> Timed[TektonObject]:
        path = self._path("pipelineruns", manifest["apiVersion"].rpartition("/")[2])
        # Otherwise a misspelt field is dropped, and something else is measured than was meant.
        return self.http.call("POST", path, TektonObject, {"fieldValidation": "Strict"}, manifest)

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
    """As kubectl does: by the given kubeconfig, KUBECONFIG or ~/.kube/config, else by this pod's account."""
    from kubernetes import client, config

    settings = client.Configuration()
    named = kubeconfig or os.environ.get("KUBECONFIG")
    files = named or str(Path.home() / ".kube" / "config")
    if any(Path(each).expanduser().is_file() for each in files.split(os.pathsep)):
        try:
            merged = config.kube_config.KubeConfigMerger(files).config
            loader = config.kube_config.KubeConfigLoader(merged, context, config_base_path=None)
            loader.load_and_set(settings)
        except (config.ConfigException, yaml.YAMLError, ValueError, TypeError, AttributeError, KeyError) as error:
            # A parser's message quotes the file, tokens and all.
            cause = error if isinstance(error, config.ConfigException) else "it is not a well-formed kubeconfig"
            raise BadInputError(f"{files} cannot be used: {str(cause).rstrip('.')}.") from None
        default_namespace = loader.current_context["context"].get("namespace")
    elif not named and "KUBERNETES_SERVICE_HOST" in os.environ:
        try:
            config.load_incluster_config(settings)
        except config.ConfigException as error:
            raise NotConfiguredError(f"This pod has no service account to reach Tekton with: {error}") from None
        default_namespace = POD_NAMESPACE.read_text().strip()
    else:
        raise NotConfiguredError(
            f"Tekton is not configured: there is no kubeconfig at {files}. Give --kubeconfig, or set KUBECONFIG."
        )

    def credentials() -> dict[str, str]:
        return {each["key"]: each["value"].strip() for each in settings.auth_settings().values()}

    http = Http(
        "Kubernetes",
        settings.host,
        credentials,
        ADVICE,
        timeout_s,
        ca_certs=settings.ssl_ca_cert,
        cert_file=settings.cert_file,
        key_file=settings.key_file,
        cert_reqs="CERT_REQUIRED" if settings.verify_ssl else "CERT_NONE",
        server_hostname=settings.tls_server_name,
    )
    return TektonClient(http, namespace or default_namespace or "default", api_version)
