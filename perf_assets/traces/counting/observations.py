"""The observations in a group of machines, and each measure of them. `docs/traces.md` has the definition."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from perf_assets.traces.codes import OUTCOMES, WINDOW_US
from perf_assets.traces.counting.rows import Group, is_end
from perf_assets.traces.counting.timelines import Clock, Flags, Integers, Timeline, instances, numbered
from perf_assets.traces.kinds import EVENTS, MACHINES, USAGE

RESOURCES = ("cpu", "memory")


@dataclass(frozen=True)
class Measure:
    """One value per observation and resource, in billionths."""

    amounts: Mapping[str, Integers]
    is_known: Flags
    out_of: Mapping[str, Integers] | None = None
    has_rows: Flags | None = None
    """For usage: whether there is any, at whatever time."""


class Observations:
    """Each hold of a task, in the order of instance and time."""

    def __init__(self, group: Group) -> None:
        events, self._usage, self._capacities = group[EVENTS.name], group[USAGE.name], group[MACHINES.name]
        self.incomplete_events = int(np.count_nonzero(~events["is_whole"]))
        self._events = events = {name: values[events["is_whole"]] for name, values in events.items()}
        usage, capacities = self._usage, self._capacities

        sizes = np.cumsum([len(events["time"]), len(usage["start_time"])])
        machine = numbered(np.concatenate([rows["machine_id"] for rows in (events, usage, capacities)]))
        self._event_machine, self._usage_machine, self._capacity_machine = np.split(machine, sizes)
        ids = (np.concatenate([events[name], usage[name]]) for name in ("collection_id", "instance_index"))
        instance = instances(machine[: sizes[1]], *ids)
        event_instance, self._usage_instance = np.split(instance, sizes[:1])
        owners = int(max(machine.max(initial=0), instance.max(initial=0)))
        self._clock = Clock(owners, events["time"], usage["start_time"], usage["end_time"], capacities["time"])

        self._ends = is_end(events["type"])
        self._lives = Timeline(
            self._clock, event_instance, events["time"], self._ends, events["type"], events["cpu"], events["memory"]
        )
        in_order = self._lives.rows
        self._rows = in_order[(events["is_task"] & ~self._ends)[in_order]]
        self._instance = event_instance[self._rows]
        self._machine = self._event_machine[self._rows]
        self.time = events["time"][self._rows]

    @cached_property
    def outcome(self) -> Integers:
        """The code of the instance's last end on that machine."""
        at_end = self._ends[self._lives.rows]
        instance, rows = self._lives.owner[at_end], self._lives.rows[at_end]
        is_last = instance != np.append(instance[1:], -1)
        outcomes = np.full(self._lives.owner.max(initial=0) + 1, OUTCOMES["NONE"])
        outcomes[instance[is_last]] = self._events["type"][rows[is_last]]
        return outcomes[self._instance]

    @cached_property
    def capacity(self) -> Measure:
        """The machine's latest at that time, else its first."""
        capacities = self._capacities
        stated = Timeline(
            self._clock, self._capacity_machine, capacities["time"], capacities["cpu"], capacities["memory"]
        )
        at = stated.last_until(self._machine, self.time)
        at += ~stated.belongs(at, self._machine)
        amounts = {resource: stated.pick(capacities[resource], at) for resource in RESOURCES}
        return Measure(amounts, stated.belongs(at, self._machine))

    def request(self) -> Measure:
        amounts = {resource: self._events[resource][self._rows] for resource in RESOURCES}
        return Measure(amounts, np.ones(len(self._rows), bool))

    def reservation(self) -> Measure:
        """What the top-level instances hold once all events of that microsecond are applied."""
        in_order = self._lives.rows
        is_holding = (self._events["is_top_level"] & ~self._ends)[in_order]
        continues = self._lives.owner[1:] == self._lives.owner[:-1]
        steps = []
        for resource in RESOURCES:
            held = self._events[resource][in_order] * is_holding
            held[1:] -= held[:-1] * continues
            steps.append(held)
        machines = Timeline(self._clock, self._event_machine[in_order], self._events["time"][in_order])
        totals = machines.totals(self._machine, self.time, *steps)
        return Measure(dict(zip(RESOURCES, totals, strict=True)), self.capacity.is_known, self.capacity.amounts)

    def utilization(self) -> Measure:
        """The task's own usage: from its window, the one before a gap, or a first one that starts soon."""
        usage = self._usage
        windows = Timeline(
            self._clock, self._usage_instance, usage["start_time"], usage["end_time"], usage["cpu"], usage["memory"]
        )
        at = windows.last_until(self._instance, self.time)
        has_begun, has_later = windows.belongs(at, self._instance), windows.belongs(at + 1, self._instance)
        at += ~has_begun
        is_known = np.where(
            has_begun,
            has_later | (self.time < windows.pick(usage["end_time"], at)),
            has_later & (windows.pick(usage["start_time"], at) - WINDOW_US <= self.time),
        )
        amounts = {resource: windows.pick(usage[resource], at) for resource in RESOURCES}
        return Measure(amounts, is_known, has_rows=has_begun | has_later)

    def machine_utilization(self) -> Measure:
        """The summed usage of the top-level instances whose windows contain that time. Unknown if none does."""
        usage = self._usage
        used = np.flatnonzero(usage["is_top_level"] & (usage["start_time"] < usage["end_time"]))
        bounds = np.concatenate([usage["start_time"][used], usage["end_time"][used]])
        changes = Timeline(self._clock, np.tile(self._usage_machine[used], 2), bounds)
        opening = [np.ones(len(used), np.int64), *(usage[resource][used] for resource in RESOURCES)]
        windows, *totals = changes.totals(
            self._machine, self.time, *(np.concatenate([step, -step]) for step in opening)
        )
        return Measure(
            dict(zip(RESOURCES, totals, strict=True)),
            windows > 0,
            self.capacity.amounts,
            has_rows=np.isin(self._machine, self._usage_machine[used]),
        )
