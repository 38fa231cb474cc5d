"""The Ray cluster as a resource."""

import sys

import dagster as dg
from pydantic import Field

from perf_assets.engines.ray.clusters import Embedded, Existing
from perf_assets.errors import BadInputError
from perf_assets.settings import variable


class RayResource(dg.ConfigurableResource["RayResource"]):
    """A real Ray cluster: by default one that is started for the run and removed after it."""

    address: str | None = Field(
        default=None,
        description="An existing cluster's dashboard, such as http://127.0.0.1:8265. By default "
        "PERF_ASSETS_RAY_ADDRESS, else an embedded cluster. Its token is read from RAY_AUTH_TOKEN.",
    )
    python: str | None = Field(
        default=None, description="For the embedded cluster: a Python that has the Ray to test. By default our own."
    )
    timeout_s: float = Field(
        default=180, gt=0, le=86_400, description="Seconds in which the cluster or job must start."
    )

    def cluster(self) -> Embedded | Existing:
        # Not RAY_ADDRESS: many shells point that at production, and a benchmark should get there only on purpose.
        address = self.address or variable("PERF_ASSETS_RAY_ADDRESS")
        if not address:
            return Embedded(self.python or sys.executable, self.timeout_s)
        if self.python:
            raise BadInputError("An existing cluster has its own Python. Give an address or a Python, not both.")
        return Existing(address.strip(), variable("RAY_AUTH_TOKEN") or "", self.timeout_s)
