"""The `placement-groups` suite: a burst of groups, then churn from several launchers."""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from perf_assets.benchmarks.model import PERCENTILES, Measurement, Statistic
from perf_assets.benchmarks.options import SuiteOptions, option, resource
from perf_assets.benchmarks.ray.cluster import RayCluster

RESOURCE = "pg_custom"
NO_LEAK = "no_leaked_resources"
SHARE_MADE_BY_DRIVER = 0.3

Action = Literal["remove", "task", "actor", "idle"]
DRAWS: tuple[Action, ...] = ("remove", "remove", "task", "actor")


@dataclass(frozen=True)
class Launch:
    """One launcher's part of the churn."""

    actions: list[Action]
    """What becomes of each of its groups."""
    inherited: int
    """How many of them the driver makes and hands over."""


@dataclass(frozen=True)
class PlacementOptions(SuiteOptions):
    ray: RayCluster = resource(RayCluster)
    nodes: int = option(3, "Bundles in a group, and worker nodes of the embedded cluster.", full=5, most=100)
    groups: int = option(100, "Groups in each scenario.", full=666, most=100_000)
    rounds: int = option(3, "How often the burst is repeated.", full=1)
    launchers: int = option(3, "Tasks that churn groups at the same time.", most=100)
    tasks_in_flight: int = option(2, "The most tasks that a launcher runs at once.", most=100)
    actors: int = option(2, "The most actors that a launcher starts.", full=5, least=0, most=100)
    seed: int = option(0, "Decides which groups are removed, and which get work.", least=0, most=2**63)
    timeout_s: float = option(120.0, "Seconds in which a scenario must end.", full=1200.0, series=False)
    release_s: float = option(10.0, "Seconds until resources still held are a leak.", full=60.0, series=False)

    def launches(self) -> list[Launch]:
        """Half of the groups are removed at once; of the rest, half get a task and the first few others an actor."""
        chance = random.Random(self.seed)
        launches = []
        for launcher in range(self.launchers):
            actions: list[Action] = []
            for _ in range(launcher, self.groups, self.launchers):
                drawn = chance.choice(DRAWS)
                actions.append("idle" if drawn == "actor" and actions.count("actor") >= self.actors else drawn)
            launches.append(Launch(actions, round(len(actions) * SHARE_MADE_BY_DRIVER)))
        return launches

    @property
    def expected_s(self) -> float:
        return 15 + 2 * self.nodes + (self.rounds + 2) * self.groups * self.nodes / 100


def timing(step: str, values_ms: Iterable[float]) -> Measurement:
    """Gives `avg_<step>_time_ms` and its percentiles, such as `p99_<step>_time_ms`."""
    name = f"{step}_time_ms"
    statistics: dict[str, Statistic] = {f"avg_{name}": "mean"}
    statistics |= {f"{percentile}_{name}": percentile for percentile in PERCENTILES}
    return Measurement(name, "ms", "lower", statistics, list(values_ms))
