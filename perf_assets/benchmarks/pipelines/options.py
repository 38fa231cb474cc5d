"""The options that the `pipelines` and `kfp-api` suites share."""

from dataclasses import dataclass
from pathlib import Path

from perf_assets.benchmarks.options import SuiteOptions, option
from perf_assets.benchmarks.pipelines.workloads import DEFAULT_IMAGE


def absolute_if_file(pipeline: str) -> str:
    """So that the UI can launch the run again. A built-in workload or a URL stays as it is."""
    return str(Path(pipeline).absolute()) if Path(pipeline).is_file() else pipeline


@dataclass(frozen=True)
class PipelineOptions(SuiteOptions):
    parameters: dict[str, str] = option({}, "A value for one of the pipeline's parameters.", flag="--param")
    image: str = option(DEFAULT_IMAGE, "The image in which built-in workloads run `true`.")
    run_timeout_s: float = option(
        3600.0, "Seconds after which a run is stopped.", flag="--run-timeout", most=30 * 86400, series=False
    )
