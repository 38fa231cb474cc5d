"""The observations in a group of machines, and each measure of them. `docs/traces.md` has the definition."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from perf_assets.traces.codes import ALLOC_SET, OUTCOMES, WINDOW_US, Event, MachineEvent
from perf_assets.traces.compiled import Integers, compiled
from perf_assets.traces.counting.timelines import NOBODY, KeyIndex, Timeline, changes, first_and_last
from perf_assets.traces.kinds import EVENTS, MACHINES, USAGE
from perf_assets.traces.parsed.columns import NULL, allocate
from perf_assets.traces.parsed.partitioning import Fields, Group

Flags: TypeAlias = NDArray[np.bool_]

RESOURCES = ("cpu", "memory")
INSTANCE = ("machine_id", "collection_id", "instance_index")
_TRAITS = ("priority", "collection_type", "alloc_collection_id", "scheduling_class")
# Events and usage begin with the ids, and go on with the fields that order their rows.
_FIELDS = {
    EVENTS.name: (*INSTANCE, "time", "type", *RESOURCES, *_TRAITS),
    USAGE.name: (*INSTANCE, "start_time", "end_time", *RESOURCES),
    MACHINES.name: ("machine_id", "time", *RESOURCES, "type", "missing_data_reason"),
}
_IDS, _ORDER, _AMOUNTS = slice(0, 3), slice(3, None), slice(5, 7)
_TIME, _TYPE, _COLLECTION_TYPE, _ALLOC = 3, 4, 8, 9
_START, _END, _USAGE_ALLOC = 3, 4, 7
# Added to the type of an end, so that within a microsecond ends come after holds.
_AFTER_HOLDS = 16


def fields_for(measures: Container[str]) -> Fields:
    usage_alloc = ("alloc_collection_id",) if "machine_utilization" in measures else ()
    return _FIELDS | {USAGE.name: (*_FIELDS[USAGE.name], *usage_alloc)}


@dataclass(frozen=True)
class Measure:
    """In billionths, with a line for each resource and a value for each observation."""

    amounts: Integers
    is_known: Flags
    out_of: "Capacity | None" = None
    has_rows: Flags | None = None
    """For usage: whether there is any, at whatever time."""


@dataclass(frozen=True)
class Capacity:
    stated: Integers
    """The capacities that the group's machines ever had, with a line for each resource."""
    which: Integers
    """For each observation its position among those, or `NOBODY`."""

    @property
    def is_known(self) -> Flags:
        return np.asarray(self.which != NOBODY)


class Observations:
    """Each hold of a task, in the order of time. `group` has the rows on machines, with the fields of `fields_for`."""

    def __init__(self, group: Group) -> None:
        self._usage, self._machine_events = group[USAGE.name], group[MACHINES.name]
        self._events, self.incomplete_events = _holds_and_ends(group[EVENTS.name])
        events = self._events
        self._instances = KeyIndex(events[_IDS])
        self._machines = KeyIndex(self._instances.first_lines)
        self._event_machine = self._machines.numbers[self._instances.numbers]
        self._is_end = events[_TYPE] >= _AFTER_HOLDS
        self._rows = np.flatnonzero(~self._is_end & (events[_COLLECTION_TYPE] != ALLOC_SET))
        self._instance, self._machine = self._instances.numbers[self._rows], self._event_machine[self._rows]
        self.time = self.field("time")

    def field(self, name: str) -> Integers:
        """That field of the holds."""
        return np.asarray(self._events[_FIELDS[EVENTS.name].index(name)][self._rows])

    @cached_property
    def _by_machine(self) -> Timeline:
        return Timeline(self._machine, self._machines.count, self.time)

    def _first_and_last_of(self, is_wanted: Flags) -> tuple[Integers, Integers]:
        owner = np.where(is_wanted, self._instances.numbers, NOBODY)
        return first_and_last(self._events[_ORDER], owner, self._instances.count)

    @cached_property
    def outcome(self) -> Integers:
        """The code of the instance's last end on that machine."""
        last = self._first_and_last_of(self._is_end)[1][self._instance]
        return np.where(last == NOBODY, OUTCOMES["NONE"], self._events[_TYPE][last] - _AFTER_HOLDS)

    @cached_property
    def is_first_hold(self) -> Flags:
        """Whether it is the instance's first hold on that machine."""
        return np.asarray(self._first_and_last_of(~self._is_end)[0][self._instance] == self._rows)

    @cached_property
    def capacity(self) -> Capacity:
        """The machine's latest at that time, else its first."""
        rows = self._machine_events
        _, time, _, _, event_type, missing_data_reason = rows
        _to_billionths(amounts := rows[2:4])
        is_stated = (event_type == MachineEvent.ADD.value) | (event_type == MachineEvent.UPDATE.value)
        is_sound = (time != NULL) & _is_null_or_zero(missing_data_reason) & (amounts > 0).all(axis=0)
        owner = np.where(is_stated & is_sound, self._machines.find(rows[:1]), NOBODY)
        order = np.vstack([time, amounts])
        latest, first = self._by_machine.latest(order, owner), first_and_last(order, owner, self._machines.count)[0]
        return Capacity(amounts, np.where(latest == NOBODY, first[self._machine], latest))

    def request(self) -> Measure:
        return Measure(self._events[_AMOUNTS].take(self._rows, axis=1), np.ones(len(self._rows), bool))

    def reservation(self) -> Measure:
        """What the top-level instances hold once all events of that microsecond are applied."""
        events = self._events
        held = events[_AMOUNTS] * (~self._is_end & _is_null_or_zero(events[_ALLOC]))
        steps = changes(events[_ORDER], self._instances.numbers, self._instances.count, held)
        totals = self._by_machine.totals(events[_TIME], self._event_machine, steps)
        return Measure(totals, self.capacity.is_known, self.capacity)

    @cached_property
    def _windows(self) -> tuple[Integers, Flags]:
        """The usage rows with their amounts in billionths, and which of them have every field."""
        usage = self._usage
        is_whole = usage[: _AMOUNTS.stop].min(axis=0) != NULL
        _to_billionths(usage[_AMOUNTS])
        return usage, is_whole

    def utilization(self) -> Measure:
        """The task's own usage: from its window, the one before a gap, or a first one that starts soon."""
        usage, is_whole = self._windows
        if not is_whole.any():
            nothing = np.zeros(len(self._rows), bool)
            return Measure(np.zeros((len(RESOURCES), len(nothing)), np.int64), nothing, has_rows=nothing)
        order, owner = usage[_START : _AMOUNTS.stop], np.where(is_whole, self._instances.find(usage[_IDS]), NOBODY)
        latest = Timeline(self._instance, self._instances.count, self.time).latest(order, owner)
        first, last = (rows[self._instance] for rows in first_and_last(order, owner, self._instances.count))
        has_begun, has_rows = latest != NOBODY, first != NOBODY
        window = np.where(has_begun, latest, first)
        is_known = np.where(
            has_begun,
            (self.time < usage[_START][last]) | (self.time < usage[_END][window]),
            has_rows & (usage[_START][window] - WINDOW_US <= self.time),
        )
        return Measure(usage[_AMOUNTS].take(window, axis=1), is_known, has_rows=has_rows)

    def machine_utilization(self) -> Measure:
        """The summed usage of the top-level instances whose windows contain that time. Unknown if none does."""
        usage, is_whole = self._windows
        is_used = is_whole & _is_null_or_zero(usage[_USAGE_ALLOC]) & (usage[_START] < usage[_END])
        owner = np.where(is_used, self._machines.find(usage[:1]), NOBODY)
        steps = np.vstack([np.ones_like(owner), usage[_AMOUNTS]])
        opened, closed = (self._by_machine.totals(usage[bound], owner, steps) for bound in (_START, _END))
        in_use = opened - closed
        has_rows = np.bincount(owner + 1, minlength=self._machines.count + 1)[self._machine + 1] > 0
        return Measure(in_use[1:], in_use[0] > 0, self.capacity, has_rows)


def _holds_and_ends(events: Integers) -> tuple[Integers, int]:
    """The events that take part, by time and with amounts in billionths, and how many lack a field to do so."""
    event_type = events[_TYPE]
    is_end = (event_type >= Event.EVICT.value) & (event_type <= Event.LOST.value)
    is_hold = (event_type == Event.SCHEDULE.value) | (event_type == Event.UPDATE_RUNNING.value)
    has_request = events[_AMOUNTS].min(axis=0) != NULL
    is_whole = (events[: _TIME + 1].min(axis=0) != NULL) & (is_end | has_request)
    takes_part = is_end | is_hold
    event_type += is_end * _AFTER_HOLDS
    rows = np.flatnonzero(takes_part & is_whole)
    in_order = rows[np.argsort(events[_TIME][rows])]
    events = events.take(in_order, axis=1, mode="clip", out=allocate(len(events), len(rows)))
    _to_billionths(events[_AMOUNTS])
    return events, int(np.count_nonzero(takes_part)) - len(rows)


@compiled
def _to_billionths(amounts: Integers) -> None:
    """Integers, so that sums and comparisons do not depend on the order of the rows. Null gives 0."""
    for line in range(len(amounts)):
        values = amounts[line]
        for row in range(len(values)):
            values[row] = np.floor(np.int64(values[row]).view(np.float64) * 1e9 + 0.5)


def _is_null_or_zero(values: Integers) -> Flags:
    return np.asarray((values == 0) | (values == NULL))
