"""The options that say where a KFP server is. Importing them loads no client."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from perf_assets.benchmarks.options import Options, absolute, option
from perf_assets.errors import BadInputError, NotConfiguredError
from perf_assets.settings import variable

if TYPE_CHECKING:
    from perf_assets.engines.kfp.client import KfpClient

APIS = ("v2beta1", "v1beta1", "v1")
NOT_CONFIGURED = (
    "No KFP server is configured. Give --endpoint (the kfp resource's endpoint in the Launchpad) or set KFP_ENDPOINT, "
    "such as http://localhost:8888 after `kubectl -n kubeflow port-forward svc/ml-pipeline 8888`."
)


def _file(meaning: str, variable: str) -> str | None:
    declared: str | None = option(None, meaning, variable=variable, metavar="FILE", from_cli=absolute)
    return declared


@dataclass(frozen=True)
class KfpOptions(Options):
    """A Kubeflow Pipelines server. Its fields say where secrets are and never hold one: runs keep their config."""

    endpoint: str | None = option(None, "KFP's address, with any path.", variable="KFP_ENDPOINT", metavar="URL")
    api: str | None = option(
        None, "v2beta1, v1beta1 or v1, if not the newest that is served.", variable="KFP_API", metavar="VERSION"
    )
    namespace: str | None = option(
        None, "Where runs are made.", variable="KFP_NAMESPACE", flag="--namespace -n", metavar="NAME"
    )
    token_variable: str = option("KFP_TOKEN", "The environment variable with a bearer token.", flag="")
    token_file: str | None = _file("A file with KFP's token. Or set KFP_TOKEN or KFP_COOKIES.", "KFP_TOKEN_FILE")
    cookies_variable: str = option("KFP_COOKIES", "The environment variable with a Cookie header.", flag="")
    ca_file: str | None = _file("The certificate of KFP's private CA.", "KFP_CA_FILE")
    allow_plain_http: bool = option(
        False, "Send secrets unencrypted beyond this machine.", variable="KFP_ALLOW_PLAIN_HTTP", flag=""
    )
    kfp_tekton_python: str | None = _file("A Python that has the kfp-tekton compiler.", "KFP_TEKTON_PYTHON")
    timeout_s: float = option(30.0, "The deadline for each call, in seconds.", flag="--timeout", most=30 * 86400)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.endpoint and "endpoint" in self.given:
            from perf_assets.engines.kfp.access import checked_endpoint

            checked_endpoint(self.endpoint)

    def connect(self, apis: Sequence[str] = APIS) -> "KfpClient":
        if not self.endpoint:
            raise NotConfiguredError(NOT_CONFIGURED)
        if self.api and self.api not in APIS:
            raise BadInputError(f"{self.named('api')} cannot be {self.api!r}. Choose from {', '.join(APIS)}.")
        from perf_assets.engines.kfp.access import Access
        from perf_assets.engines.kfp.client import connect

        secrets = {"token": variable(self.token_variable), "cookies": variable(self.cookies_variable)}
        access = Access(
            self.endpoint,
            token_file=self.token_file,
            ca_file=self.ca_file,
            allow_plain_http=self.allow_plain_http,
            **secrets,
        )
        return connect(access.open(self.timeout_s), self.namespace, [self.api] if self.api else apis)

    def tekton_compiler_python(self) -> str:
        from perf_assets.engines.kfp.compiler import INSTALL_KFP_TEKTON

        if not self.kfp_tekton_python:
            raise BadInputError(f"The kfp-tekton backend needs the kfp-tekton compiler. {INSTALL_KFP_TEKTON}")
        return self.kfp_tekton_python
