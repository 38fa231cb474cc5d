"""Runs the `serve-controller` suite: requests that never end make a deployment scale to each target."""

import io
import json
import time
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import ray
from ray import serve
from ray.serve import Application

from perf_assets.benchmarks.ray.controller import ControllerOptions, health_measurements
from perf_assets.engines.ray import events
from perf_assets.engines.ray.driver import live_nodes
from perf_assets.engines.ray.job import Job
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.suites.drivers.workloads import Blocker, Composed, bind, deployed

POLL_S = 0.2
UNLIMITED = 100_000


def run(job: Job) -> None:
    options = job.options
    if "controller-health" not in _serve_command().commands:
        raise BadInputError(f"Ray {ray.__version__} has no `serve controller-health`. This suite needs a newer Ray.")
    if others := len(serve.status().applications):
        events.emit("environment", facts={"other_serve_apps": others}, series=False)
        events.emit("notice", text="Serve runs other apps here. Their work is part of the controller's figures.")
    # Read once: just after an app is deleted, its resources still look taken.
    node_cpus, free = [node.get("CPU", 0) for node in live_nodes()], ray.available_resources()
    for target in sorted(options.targets):
        if reason := options.why_not(target, node_cpus, free):
            events.emit("skipped", case=f"{target}_replicas", reason=reason)
        else:
            _measure(options, target, f"{job.name}-{target}")


def _application(options: ControllerOptions, target: int) -> Application:
    fixed = {"min_replicas": options.backends, "max_replicas": options.backends, "target_ongoing_requests": UNLIMITED}
    scaling = {"min_replicas": 1, "max_replicas": target, "target_ongoing_requests": 1, "upscale_delay_s": 1}
    return bind(
        Composed,
        bind(Blocker, cpus=options.backend_cpus, max_ongoing_requests=UNLIMITED, autoscaling_config=fixed),
        cpus=options.cpus_at(target),
        max_ongoing_requests=2,
        max_replicas_per_node=options.replicas_per_node,
        autoscaling_config=scaling,
    )


def _measure(options: ControllerOptions, target: int, name: str) -> None:
    with deployed(_application(options, target), name, delete_s=options.timeout_s) as handle:
        events.step(f"Scaling to a target of {target}", options.timeout_s)
        cpu_before, start = time.process_time(), time.perf_counter()
        requests: list[Any] = [handle.remote() for _ in range(target)]
        try:
            while _replicas(name) < target:
                time.sleep(POLL_S)
            autoscale_s = time.perf_counter() - start

            events.step(f"Sampling at a target of {target}", options.sampling_s + options.timeout_s)
            time.sleep(options.settle_s)
            replicas, readings = [], [_health()]
            for _ in range(options.samples):
                time.sleep(options.interval_s)
                readings.append(_health())
                replicas.append(_replicas(name))
            events.measured(
                health_measurements(target, autoscale_s, replicas, readings), time.process_time() - cpu_before
            )
        finally:
            for request in requests:
                request.cancel()


def _replicas(name: str) -> int:
    deployment = serve.status().applications[name].deployments[Composed.__name__]
    if deployment.status == "UNHEALTHY":
        raise RunFailedError(f"The app {name} became unhealthy: {deployment.message}")
    return sum(count for state, count in deployment.replica_states.items() if state == "RUNNING")


@cache
def _serve_command() -> Any:
    return entry_points(group="console_scripts")["serve"].load()


def _health() -> dict[str, Any]:
    """`serve controller-health`, run in this process: a new one for each sample would load the node for seconds."""
    with redirect_stdout(io.StringIO()) as output:
        try:
            _serve_command().main(["controller-health", "--json"], standalone_mode=False)
        except SystemExit:
            raise RunFailedError("Serve's controller did not report its health. See its log.") from None
    return dict(json.loads(output.getvalue()))
