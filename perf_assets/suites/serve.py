"""Ray Serve's latency, throughput and streaming."""

from perf_assets.benchmarks.ray.serve import ServeOptions
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.benchmarks.suite import Suite
from perf_assets.engines.ray.job import Job
from perf_assets.engines.ray.session import run_job


def measure(options: ServeOptions, recorder: Recorder) -> None:
    job = Job("perf_assets.suites.drivers.serve", options, uses_serve=True)
    run_job(options.ray, job, recorder, options.expected_s)


suite = Suite(
    "serve",
    "Ray Serve's latency, throughput and streaming over HTTP, gRPC and handles.",
    ServeOptions,
    measure,
    key_metrics=("*_avg_rps", "*_avg_tps", "http_p??_latency", "grpc_p??_latency", "handle_p??_latency"),
    group="ray",
    kinds=("ray",),
    cpu="2",
    memory="4Gi",
)
