"""Jobs, defined one way."""

from collections.abc import Sequence
from typing import Any

import dagster as dg


def pod_requests(cpu: str = "1", memory: str = "2Gi") -> dict[str, Any]:
    """A job's tags, with the resources that its pod requests on Kubernetes."""
    return {"dagster-k8s/config": {"container_config": {"resources": {"requests": {"cpu": cpu, "memory": memory}}}}}


def asset_job(
    name: str, assets: Sequence[Any], description: str, *, cpu: str = "1", memory: str = "2Gi", config: Any = None
) -> Any:
    """A job over `assets` and their checks."""
    return dg.define_asset_job(name, assets, description=description, config=config, tags=pod_requests(cpu, memory))
