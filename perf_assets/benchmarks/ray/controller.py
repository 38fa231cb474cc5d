"""The `serve-controller` suite: the controller's health at each number of replicas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from perf_assets.benchmarks.model import Better, Measurement, Unit
from perf_assets.benchmarks.options import SuiteOptions, option, resource
from perf_assets.benchmarks.ray.cluster import RayCluster

FULL_TARGETS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 3072, 4096, 8192)
DENSER_ABOVE = 4096
REPLICA_MEMORY = 200e6

# Metric: the controller's field, the statistic of its rolling window if it has one, unit and direction.
HEALTH: dict[str, tuple[str, str | None, Unit, Better | None]] = {
    "loop_duration_mean_s": ("loop_duration_s", "mean", "s", "lower"),
    "event_loop_delay_s": ("event_loop_delay_s", None, "s", "lower"),
    "num_asyncio_tasks": ("num_asyncio_tasks", None, "count", None),
    "deployment_state_update_mean_s": ("deployment_state_update_duration_s", "mean", "s", "lower"),
    "application_state_update_mean_s": ("application_state_update_duration_s", "mean", "s", "lower"),
    "proxy_state_update_mean_s": ("proxy_state_update_duration_s", "mean", "s", "lower"),
    "proxy_state_update_std_s": ("proxy_state_update_duration_s", "std", "s", None),
    "node_update_min_s": ("node_update_duration_s", "min", "s", "lower"),
    "handle_metrics_delay_mean_ms": ("handle_metrics_delay_ms", "mean", "ms", "lower"),
    "replica_metrics_delay_mean_ms": ("replica_metrics_delay_ms", "mean", "ms", "lower"),
    "process_memory_mb": ("process_memory_mb", None, "MB", "lower"),
}


@dataclass(frozen=True)
class ControllerOptions(SuiteOptions):
    ray: RayCluster = resource(RayCluster)
    targets: tuple[int, ...] = option(
        (1, 2, 4, 8), "Numbers of replicas to scale to.", full=FULL_TARGETS, flag="--target"
    )
    samples: int = option(5, "Samples at each target.", full=36)
    interval_s: float = option(1.0, "Seconds between samples.", full=5.0, least=0.01)
    settle_s: float = option(10.0, "Seconds for scaling to pass out of the controller's averages.", least=0)
    replica_cpus: float = option(0.1, "CPUs that a replica reserves; less above 4096 replicas.", full=0.4, least=0.001)
    replicas_per_node: int = option(34, "The most replicas on one node.", most=100)
    backends: int = option(1, "Replicas that hold the requests open. Each reserves half as much CPU.", full=5)
    cluster_grows: bool = option(False, "Try every target: the cluster adds nodes.", series=False)
    timeout_s: float = option(180.0, "Seconds in which a target must be reached.", full=2400.0, series=False)

    def cpus_at(self, target: int) -> float:
        return round(self.replica_cpus * min(1, DENSER_ABOVE / target), 4)

    @property
    def backend_cpus(self) -> float:
        return round(self.replica_cpus / 2, 4)

    @property
    def sampling_s(self) -> float:
        return self.settle_s + self.samples * self.interval_s

    @property
    def expected_s(self) -> float:
        return 10 + len(self.targets) * (15 + self.sampling_s)

    def why_not(self, target: int, node_cpus: Sequence[float], free: Mapping[str, float]) -> str | None:
        """Why a cluster with these nodes and free resources cannot hold `target` replicas."""
        if self.cluster_grows:
            return None
        cpus = round(target * self.cpus_at(target) + self.backends * self.backend_cpus, 4)
        if cpus > round(free.get("CPU", 0), 4):
            return f"{target} replicas and their backends need {cpus:g} CPUs, and {free.get('CPU', 0):g} are free."
        places = sum(min(self.replicas_per_node, int(round(node / self.cpus_at(target), 4))) for node in node_cpus)
        if target > places:
            return f"The nodes hold {places} replicas, at no more than {self.replicas_per_node} on each."
        if (memory := target * REPLICA_MEMORY) > (free_memory := free.get("memory", 0)):
            return f"{target} replicas need about {memory / 1e9:.1f} GB, and {free_memory / 1e9:.1f} GB are free."
        return None


def health_measurements(
    target: int, autoscale_s: float, replicas: Sequence[int], readings: Sequence[Mapping[str, Any]]
) -> list[Measurement]:
    """The 14 metrics of a target. The first of `readings` is no sample: it starts the count of loops."""

    def metric(name: str, unit: Unit, better: Better | None, values: Sequence[float]) -> Measurement:
        return Measurement.mean(f"controller_{name}_{target}_replicas", unit, better, values)

    # The controller's own figure is an average over its life, which would blend the targets.
    loop_rates = [
        (after["num_control_loops"] - before["num_control_loops"]) / (after["timestamp"] - before["timestamp"])
        for before, after in pairwise(readings)
    ]
    measurements = [
        metric("autoscale_duration_s", "s", "lower", [autoscale_s]),
        metric("actual_replicas", "count", None, replicas),
        metric("loops_per_second", "1/s", "higher", loop_rates),
    ]
    for name, (source, statistic, unit, better) in HEALTH.items():
        values = [reading[source] for reading in readings[1:] if reading.get(source) is not None]
        if statistic:
            # An empty window is reported as zeros.
            values = [window[statistic] for window in values if any(window.values())]
        measurements.append(metric(name, unit, better, values))
    return measurements
