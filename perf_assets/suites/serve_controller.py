"""The health of Serve's controller at each number of replicas."""

from typing import Any

from perf_assets.benchmarks.ray.controller import ControllerOptions
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.benchmarks.suite import Suite
from perf_assets.benchmarks.tables import BENCHMARK_SAMPLES
from perf_assets.engines.ray.job import Job
from perf_assets.engines.ray.session import run_job


def measure(options: ControllerOptions, recorder: Recorder) -> None:
    job = Job("perf_assets.suites.drivers.controller", options, uses_serve=True)
    run_job(options.ray, job, recorder, options.expected_s)


def charts(recorder: Recorder) -> dict[str, Any]:
    from perf_assets.benchmarks.ray.charts import health_by_replicas

    return {"health": health_by_replicas(recorder.frame(BENCHMARK_SAMPLES))}


suite = Suite(
    "serve-controller",
    "The health of Serve's controller as a deployment scales up.",
    ControllerOptions,
    measure,
    key_metrics=("controller_loop_duration_mean_s_*", "controller_autoscale_duration_s_*"),
    charts=charts,
    group="ray",
    kinds=("ray",),
    cpu="2",
    memory="4Gi",
)
