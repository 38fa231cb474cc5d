"""Runs a suite inside a cluster. As a program, it is the entry point of the Ray job."""

import os
import platform
import resource
import signal
from importlib import import_module

import ray

from perf_assets.benchmarks.machine import this_machine
from perf_assets.engines.ray import events
from perf_assets.engines.ray.job import Job

MACOS_OPEN_MAX = 10_240


def live_nodes() -> list[dict[str, float]]:
    """Each one's resources."""
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]


def allow_many_sockets() -> None:
    """Each concurrent HTTP request holds one, and the usual limit is 1,024 or less."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (MACOS_OPEN_MAX if most == resource.RLIM_INFINITY else most, most))


def run(job: Job, backend: str, load_average: float) -> None:
    nodes = live_nodes()
    size = {"nodes": len(nodes), "cluster_cpus": sum(node.get("CPU", 0) for node in nodes)}
    # Only an embedded cluster's size is fixed. Another may scale by itself, and must keep its series.
    events.emit("environment", facts=size, series=backend == "embedded")
    events.emit(
        "cluster",
        environment=this_machine() | {"backend": backend},
        versions={"ray": ray.__version__, "cluster-python": platform.python_version()},
        load_average=load_average,
    )
    import_module(job.driver).run(job)
    events.emit("finished")


if __name__ == "__main__":
    with events.reporting_failure():
        allow_many_sockets()
        submitted = Job.read()
        # Before connecting: then every node unpacks our code, and one that shares this disk deletes it first.
        import_module(submitted.driver)
        ray.init(log_to_driver=False)
        # Stopping the job must unwind the suite, which then deletes its apps.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        run(submitted, "ray-jobs", os.getloadavg()[0])
