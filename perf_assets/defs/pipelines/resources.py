"""KFP and Tekton as resources. Each setting that is left empty comes from the environment."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import dagster as dg
from pydantic import Field

from perf_assets.errors import BadInputError, NotConfiguredError
from perf_assets.settings import variable

if TYPE_CHECKING:
    from perf_assets.engines.kfp.client import KfpClient
    from perf_assets.engines.tekton.client import TektonClient

KFP_APIS = ("v2beta1", "v1beta1", "v1")
KFP_NOT_CONFIGURED = (
    "No KFP server is configured. Give --endpoint, set KFP_ENDPOINT, or fill in the kfp resource's endpoint, "
    "such as http://localhost:8888 after `kubectl -n kubeflow port-forward svc/ml-pipeline 8888`."
)
TIMEOUT = "The deadline for each call, in seconds."


class KfpResource(dg.ConfigurableResource["KfpResource"]):
    """A Kubeflow Pipelines server. Its fields say where secrets are and never hold one: runs keep their config."""

    endpoint: str | None = Field(default=None, description="Its address, with any path. By default KFP_ENDPOINT.")
    api: str | None = Field(
        default=None, description="v2beta1, v1beta1, or kfp-tekton's v1. By default KFP_API, else the newest served."
    )
    namespace: str | None = Field(default=None, description="For a multi-user server. By default KFP_NAMESPACE.")
    token_variable: str = Field(default="KFP_TOKEN", description="The environment variable with a bearer token.")
    token_file: str | None = Field(default=None, description="A file with the token. By default KFP_TOKEN_FILE.")
    cookies_variable: str = Field(default="KFP_COOKIES", description="The environment variable with a Cookie header.")
    ca_file: str | None = Field(default=None, description="A private CA's certificate. By default KFP_CA_FILE.")
    allow_plain_http: bool = Field(
        default=False, description="Send secrets unencrypted beyond this machine. Or set KFP_ALLOW_PLAIN_HTTP=1."
    )
    kfp_tekton_python: str | None = Field(
        default=None, description="A Python that has the kfp-tekton compiler. By default KFP_TEKTON_PYTHON."
    )
    timeout_s: float = Field(default=30.0, gt=0, description=TIMEOUT)

    @property
    def is_configured(self) -> bool:
        return bool(self.endpoint or variable("KFP_ENDPOINT"))

    def connect(self, apis: Sequence[str] = KFP_APIS) -> "KfpClient":
        from perf_assets.engines.kfp.access import Access
        from perf_assets.engines.kfp.client import connect

        if not (endpoint := self.endpoint or variable("KFP_ENDPOINT")):
            raise NotConfiguredError(KFP_NOT_CONFIGURED)
        if (api := self.api or variable("KFP_API")) and api not in KFP_APIS:
            raise BadInputError(f"KFP has no API {api!r}. Choose from {', '.join(KFP_APIS)}.")
        access = Access(
            endpoint,
            token=variable(self.token_variable),
            token_file=self.token_file or variable("KFP_TOKEN_FILE"),
            cookies=variable(self.cookies_variable),
            ca_file=self.ca_file or variable("KFP_CA_FILE"),
            allow_plain_http=self.allow_plain_http or variable("KFP_ALLOW_PLAIN_HTTP") in ("1", "true"),
        )
        namespace = self.namespace or variable("KFP_NAMESPACE")
        return connect(access.open(self.timeout_s), namespace, [api] if api else apis)

    def tekton_compiler_python(self) -> str:
        from perf_assets.engines.kfp.compiler import INSTALL_KFP_TEKTON

        if not (python := self.kfp_tekton_python or variable("KFP_TEKTON_PYTHON")):
            raise NotConfiguredError(f"The kfp-tekton backend needs the kfp-tekton compiler. {INSTALL_KFP_TEKTON}")
        return python


class TektonResource(dg.ConfigurableResource["TektonResource"]):
    """Tekton Pipelines, through the Kubernetes API."""

    kubeconfig: str | None = Field(
        default=None, description="By default KUBECONFIG, else ~/.kube/config, else the pod's service account."
    )
    context: str | None = Field(default=None, description="The kubeconfig's context. By default its current one.")
    namespace: str | None = Field(
        default=None, description="Where runs are made. By default TEKTON_NAMESPACE, else the context's or the pod's."
    )
    api: str | None = Field(default=None, description="v1 or v1beta1. By default the newest that is served.")
    timeout_s: float = Field(default=30.0, gt=0, description=TIMEOUT)

    def connect(self) -> "TektonClient":
        from perf_assets.engines.tekton.client import connect

        namespace = self.namespace or variable("TEKTON_NAMESPACE")
        return connect(self.kubeconfig, self.context, namespace, self.api, self.timeout_s)
