"""The settings that both suites have."""

from pydantic import Field

from perf_assets.benchmarks.pipelines.workloads import DEFAULT_IMAGE
from perf_assets.defs.benchmarks.suite import SuiteConfig

GROUP = "pipelines"


class PipelineSuiteConfig(SuiteConfig):
    parameters: dict[str, str] = Field(default={}, description="Values for the pipeline's parameters, by name.")
    image: str = Field(default=DEFAULT_IMAGE, description="The image in which built-in workloads run `true`.")
    run_timeout_s: float = Field(
        default=3600.0, gt=0, le=30 * 86400, description="Seconds after which a run is stopped, as timed out."
    )
