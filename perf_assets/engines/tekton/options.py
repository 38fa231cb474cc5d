"""The options that say where Tekton is. Importing them loads no client."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from perf_assets.benchmarks.options import Options, absolute, option

if TYPE_CHECKING:
    from perf_assets.engines.tekton.client import TektonClient


@dataclass(frozen=True)
class TektonOptions(Options):
    """Tekton Pipelines, through the Kubernetes API."""

    kubeconfig: str | None = option(
        None, "By default as kubectl finds it, else the pod's service account.", metavar="FILE", from_cli=absolute
    )
    context: str | None = option(None, "The kubeconfig's context. By default its current one.", metavar="NAME")
    namespace: str | None = option(
        None, "Where runs are made, if not the context's.", variable="TEKTON_NAMESPACE", flag="--namespace -n"
    )
    api: str | None = option(None, "v1 or v1beta1. By default the newest that is served.")
    timeout_s: float = option(30.0, "The deadline for each call, in seconds.", flag="--timeout", most=30 * 86400)

    def connect(self) -> "TektonClient":
        from perf_assets.engines.tekton.client import connect

        return connect(self.kubeconfig, self.context, self.namespace, self.api, self.timeout_s)
