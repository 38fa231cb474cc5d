"""Runs the `placement-groups` suite. Its groups and actors belong to the job, so Ray removes them if the job dies."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.util import placement_group, placement_group_table, remove_placement_group
from ray.util.placement_group import PlacementGroup
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from perf_assets.benchmarks.model import Measurement
from perf_assets.benchmarks.ray.placement import NO_LEAK, RESOURCE, Launch, PlacementOptions, timing
from perf_assets.engines.ray import events
from perf_assets.engines.ray.driver import live_nodes
from perf_assets.engines.ray.job import Job
from perf_assets.errors import BadInputError

# On a cluster without the custom resource.
SMALLEST_CPU_BUNDLE = {"CPU": 0.001}
TASK_S = 0.1
CHURN_STEPS = ("create", "remove", "ready", "task", "actor")


@dataclass
class Groups:
    """Makes and removes groups, and keeps the time that each step took."""

    bundle: dict[str, float]
    bundles: int
    made: list[PlacementGroup] = field(default_factory=list)
    times_ms: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    @contextmanager
    def timed(self, step: str) -> Iterator[None]:
        times, start = self.times_ms[step], time.perf_counter()
        yield
        times.append((time.perf_counter() - start) * 1000)

    def create(self, count: int, strategy: str) -> list[PlacementGroup]:
        first = len(self.made)
        for _ in range(count):
            with self.timed("create"):
                self.made.append(placement_group([self.bundle] * self.bundles, strategy))
        return self.made[first:]

    def remove(self, groups: Sequence[PlacementGroup]) -> None:
        for group in groups:
            with self.timed("remove"):
                remove_placement_group(group)

    def note_ready_times(self, groups: Sequence[PlacementGroup]) -> None:
        """From Ray's own record, because a client that watches each group slows the scheduler that it is timing."""
        stats = (placement_group_table(group)["stats"] for group in groups)
        self.times_ms["ready"] += (of_group["end_to_end_creation_latency_ms"] for of_group in stats)


def run(job: Job) -> None:
    options = job.options
    bundle = _bundle(options)
    events.emit("environment", facts={"bundle": bundle})
    free_before = ray.available_resources().get(RESOURCE, 0) if RESOURCE in bundle else 0
    for scenario in (_burst, _churn):
        groups, cpu_before = Groups(bundle, options.nodes), time.process_time()
        events.measured(scenario(options, groups), time.process_time() - cpu_before)
        events.step("Looking for leaks", options.release_s + options.timeout_s, shown=False)
        if leaks := _lasting_leaks(groups.made, free_before, options.release_s):
            break
    events.emit("checked", name=NO_LEAK, problems=leaks)


def _bundle(options: PlacementOptions) -> dict[str, float]:
    nodes = live_nodes()
    bundle: dict[str, float] = {RESOURCE: 1} if any(RESOURCE in node for node in nodes) else SMALLEST_CPU_BUNDLE
    [(resource, amount)] = bundle.items()
    needed = options.groups * amount
    if (roomy := sum(node.get(resource, 0) >= needed for node in nodes)) < options.nodes:
        raise BadInputError(
            f"The suite needs {options.nodes} nodes that each have {needed:g} {resource}, and the cluster has {roomy}. "
            f"Add nodes, or lower {options.named('nodes')} or {options.named('groups')}."
        )
    return bundle


def _burst(options: PlacementOptions, groups: Groups) -> list[Measurement]:
    all_ready_s = []
    for number in range(1, options.rounds + 1):
        events.step(f"Burst {number} of {options.rounds}: {options.groups} groups", options.timeout_s)
        start = time.perf_counter()
        burst = groups.create(options.groups, "PACK")
        ray.get([group.ready() for group in burst])
        all_ready_s.append(time.perf_counter() - start)
        groups.note_ready_times(burst)
        groups.remove(burst)
        # Removal is asynchronous, and the next round must find an idle scheduler.
        if number < options.rounds and _lasting_leaks(burst, 0, options.release_s):
            break
    timings = [timing(f"pg_{step}", groups.times_ms[step]) for step in ("create", "remove", "ready")]
    return [*timings, Measurement.mean("pg_all_ready_time_s", "s", "lower", all_ready_s)]


def _churn(options: PlacementOptions, groups: Groups) -> list[Measurement]:
    events.step(f"Churn: {options.groups} groups among {options.launchers} launchers", options.timeout_s)
    start = time.perf_counter()
    # A retry would make a launcher's groups twice.
    launcher = ray.remote(num_cpus=0, max_retries=0)(_launch)
    launched = [
        launcher.remote(options, launch, groups.bundle, groups.create(launch.inherited, "STRICT_SPREAD"))
        for launch in options.launches()
    ]
    for theirs in ray.get(launched):
        groups.made += theirs.made
        for step, times in theirs.times_ms.items():
            groups.times_ms[step] += times
    duration = Measurement.mean("churn_duration_s", "s", "lower", [time.perf_counter() - start])
    return [*(timing(f"churn_{step}", groups.times_ms[step]) for step in CHURN_STEPS), duration]


def _task() -> None:
    time.sleep(TASK_S)


class _Actor:
    def ping(self) -> None:
        pass


def _launch(
    options: PlacementOptions, launch: Launch, bundle: dict[str, float], inherited: list[PlacementGroup]
) -> Groups:
    groups = Groups(bundle, options.nodes)
    mine = list(
        zip(
            inherited + groups.create(len(launch.actions) - len(inherited), "STRICT_SPREAD"),
            launch.actions,
            strict=True,
        )
    )
    needs = {"num_cpus": bundle.get("CPU", 0), "resources": {RESOURCE: 1} if RESOURCE in bundle else {}}
    task: Any = ray.remote(_task)
    actor: Any = ray.remote(_Actor)
    actors = []

    def work(group: PlacementGroup, action: str) -> None:
        placed = needs | {"scheduling_strategy": PlacementGroupSchedulingStrategy(group)}
        with groups.timed(action):
            if action == "task":
                ray.get(task.options(**placed).remote())
            else:
                actors.append(started := actor.options(**placed).remote())
                ray.get(started.ping.remote())

    kept = [group for group, action in mine if action != "remove"]
    # Tasks that need no CPU each get a new worker process at once, so only this pool bounds them.
    with ThreadPoolExecutor(options.tasks_in_flight) as pool:
        working = [pool.submit(work, group, action) for group, action in mine if action in ("task", "actor")]
        groups.remove([group for group, action in mine if action == "remove"])
        ray.get([group.ready() for group in kept])
        for future in working:
            future.result()
    groups.note_ready_times(kept)
    groups.remove(kept)
    return groups


def _lasting_leaks(groups: Sequence[PlacementGroup], free_before: float, within_s: float) -> list[str]:
    deadline = time.monotonic() + within_s
    while (leaks := _leaks(groups, free_before)) and time.monotonic() < deadline:
        time.sleep(0.2)
    return leaks


def _leaks(groups: Sequence[PlacementGroup], free_before: float) -> list[str]:
    """Reads what is free: the cluster's capacity is the same whether groups hold it or not."""
    free, ours = ray.available_resources(), {group.id.hex(): group for group in groups}
    leaks = []
    if (free_now := free.get(RESOURCE, 0)) < free_before:
        leaks.append(f"{free_now:g} {RESOURCE} are free, and {free_before:g} were before")
    # A group's reservations are resources whose names end in its id.
    reserving = {name.rpartition("_")[2] for name in free}
    for group_id, group in ours.items():
        if (state := placement_group_table(group)["state"]) != "REMOVED" or group_id in reserving:
            leaks.append(f"group {group_id} ({state}) was not released")
    return leaks
