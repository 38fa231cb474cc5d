"""Jobs, defined one way."""

from collections.abc import Sequence
from typing import Any

import dagster as dg


def asset_job(
    name: str, assets: Sequence[Any], description: str, *, cpu: str = "1", memory: str = "2Gi", config: Any = None
) -> Any:
    """A job over `assets` and their checks, with the resources that its pod requests on Kubernetes."""
    requests = {"container_config": {"resources": {"requests": {"cpu": cpu, "memory": memory}}}}
    return dg.define_asset_job(
        name, assets, description=description, config=config, tags={"dagster-k8s/config": requests}
    )
