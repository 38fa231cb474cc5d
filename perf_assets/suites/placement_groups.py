"""How fast Ray creates, places and removes placement groups."""

from perf_assets.benchmarks.ray.placement import NO_LEAK, RESOURCE, PlacementOptions
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.benchmarks.suite import Suite
from perf_assets.engines.ray.job import Job
from perf_assets.engines.ray.session import run_job


def measure(options: PlacementOptions, recorder: Recorder) -> None:
    nodes = [{RESOURCE: options.groups}] * options.nodes
    job = Job("perf_assets.suites.drivers.placement", options, worker_nodes=nodes)
    run_job(options.ray, job, recorder, options.expected_s)


suite = Suite(
    "placement-groups",
    "How fast Ray creates, places and removes placement groups.",
    PlacementOptions,
    measure,
    key_metrics=("avg_pg_*", "pg_all_ready_time_s", "churn_duration_s"),
    checks={NO_LEAK: "Removed groups gave their resources back."},
    group="ray",
    kinds=("ray",),
    cpu="2",
    memory="6Gi",
)
