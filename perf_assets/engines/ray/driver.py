"""Runs a suite inside a cluster. As a program, it is the entry point of the Ray job."""

import json
import os
import platform
import resource
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

import ray

from perf_assets.benchmarks.machine import this_machine
from perf_assets.engines.ray import events

GRPC_SERVICE = "perf_assets.engines.ray.grpc_service.register"
SUITES = {"serve": "serve_suite", "serve-controller": "controller_suite", "placement-groups": "placement_suite"}


def live_nodes() -> list[dict[str, float]]:
    """Each one's resources."""
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]


def suite_module(job: Mapping[str, Any]) -> ModuleType:
    return import_module(f"perf_assets.engines.ray.{SUITES[job['suite']]}")


def run(job: Mapping[str, Any], backend: str, load_average: float) -> None:
    # Each concurrent HTTP request holds a socket.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    nodes = live_nodes()
    cluster = {"backend": backend, "nodes": len(nodes), "cluster_cpus": sum(node.get("CPU", 0) for node in nodes)}
    events.emit(
        "cluster",
        environment=this_machine() | cluster,
        versions={"ray": ray.__version__, "cluster-python": platform.python_version()},
        load_average=load_average,
    )
    suite_module(job).run(job)
    events.emit("finished")


if __name__ == "__main__":
    with events.reporting_failure():
        submitted = json.loads(sys.argv[1])
        # Before connecting: then every node unpacks our code, and one that shares this disk deletes it first.
        suite_module(submitted)
        ray.init(log_to_driver=False)
        # Stopping the job must unwind the suite, which then deletes its apps.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        run(submitted, "ray-jobs", os.getloadavg()[0])
