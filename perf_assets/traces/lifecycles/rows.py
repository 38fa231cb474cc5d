"""Derives attempts, tasks and allocations from one sort of a group's instance events."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from perf_assets.traces.codes import ALLOC_SET, Event
from perf_assets.traces.compiled import Integers
from perf_assets.traces.lifecycles.ordering import history_order

ENDS = (Event.EVICT, Event.FAIL, Event.FINISH, Event.KILL, Event.LOST)
END_COUNTS = dict(zip(("evictions", "failures", "finishes", "kills", "losses"), ENDS, strict=True))
IDENTITY = ("collection_id", "instance_index")
ABSENT = -1


@dataclass(frozen=True)
class Steps:
    """Some of the events, in the order of their instances' histories."""

    row: Integers
    """Each one's row in the table of events."""
    instance: Integers
    time: Integers
    type: NDArray[np.int8]

    def only(self, kept: NDArray[np.bool_]) -> "Steps":
        positions = np.flatnonzero(kept)
        return Steps(self.row[positions], self.instance[positions], self.time[positions], self.type[positions])

    def of_type(self, *types: Event) -> "Steps":
        return self.only(np.isin(np.arange(256), types)[self.type.view(np.uint8)])

    @cached_property
    def is_first(self) -> NDArray[np.bool_]:
        return np.diff(self.instance, prepend=ABSENT).astype(np.bool_)

    @cached_property
    def is_last(self) -> NDArray[np.bool_]:
        return np.roll(self.is_first, -1)


class Lifecycles:
    """The rows that follow from `events`, which must have all the events of each instance that they have any of."""

    def __init__(self, events: pa.Table) -> None:
        required = [events[name] for name in ("time", "type", *IDENTITY)]
        if any(column.null_count for column in required):
            events = events.filter(reduce(pc.and_, map(pc.is_valid, required)))
        self._events = events.combine_chunks()
        is_alloc = self._events["collection_type"].fill_null(0).to_numpy() == ALLOC_SET
        self._instances = Steps(*history_order(self._events, is_alloc))
        self._tasks = self._instances.only(~is_alloc[self._instances.row])

    def attempts(self) -> pa.Table:
        """Each SCHEDULE of a task, with its next SCHEDULE or end, and its last SUBMIT or ENABLE since the last."""
        runs = self._tasks.of_type(Event.SCHEDULE, *ENDS)
        starts = np.flatnonzero(runs.type == Event.SCHEDULE)
        is_open = runs.is_last[starts]
        end_type = runs.type.take(starts + 1, mode="clip")

        waits = self._tasks.of_type(Event.SUBMIT, Event.ENABLE, Event.SCHEDULE)
        placed = np.flatnonzero(waits.type == Event.SCHEDULE)
        was_never_ready = waits.is_first[placed] | (waits.type[placed - 1] == Event.SCHEDULE)

        position = np.arange(len(starts))
        is_first_attempt = np.diff(runs.instance[starts], prepend=ABSENT) != 0
        copied = (*IDENTITY, "machine_id", "priority", "scheduling_class", "alloc_collection_id", "cpu", "memory")
        return self._table(
            runs.row[starts],
            copied,
            attempt=position - np.maximum.accumulate(position * is_first_attempt) + 1,
            ready_time=pa.array(waits.time[placed - 1], mask=was_never_ready),
            start_time=runs.time[starts],
            end_time=pa.array(runs.time.take(starts + 1, mode="clip"), mask=is_open),
            end_type=pa.array(end_type, mask=is_open | (end_type == Event.SCHEDULE)),
        )

    def tasks(self) -> pa.Table:
        """Each task that has a SUBMIT, a SCHEDULE or an end, summed up over those events."""
        steps = self._tasks.of_type(Event.SUBMIT, Event.SCHEDULE, *ENDS)
        first, last = np.flatnonzero(steps.is_first), np.flatnonzero(steps.is_last)
        position = np.arange(len(steps.row))

        def count(event: Event) -> Integers:
            return np.add.reduceat(steps.type == event, first, dtype=np.int64)

        def of_first(values: NDArray[Any], wanted: NDArray[np.bool_]) -> pa.Array:
            found = np.minimum.reduceat(np.where(wanted, position, len(position)), first)
            return pa.array(values.take(found, mode="clip"), mask=found == len(position))

        def of_last(values: NDArray[Any], wanted: NDArray[np.bool_]) -> pa.Array:
            found = np.maximum.reduceat(np.where(wanted, position, ABSENT), first)
            return pa.array(values[found], mask=found == ABSENT)

        is_submit, is_end = steps.type == Event.SUBMIT, steps.type >= Event.EVICT
        until_next = np.diff(steps.time, append=0)
        return self._table(
            steps.row[first],
            (*IDENTITY, "priority"),
            first_type=steps.type[first],
            first_time=steps.time[first],
            last_type=steps.type[last],
            last_time=steps.time[last],
            last_end_type=of_last(steps.type, is_end),
            first_submit_time=of_first(steps.time, is_submit),
            last_submit_time=of_last(steps.time, is_submit),
            response_us=np.add.reduceat(np.where(is_end | steps.is_last, 0, until_next), first),
            attempts=count(Event.SCHEDULE),
            **{name: count(end) for name, end in END_COUNTS.items()},
        )

    def allocations(self) -> pa.Table:
        """Each SCHEDULE and UPDATE_RUNNING of any instance, allocs included, with the time of the next one or end."""
        steps = self._instances.of_type(Event.SCHEDULE, Event.UPDATE_RUNNING, *ENDS)
        starts = np.flatnonzero((steps.type == Event.SCHEDULE) | (steps.type == Event.UPDATE_RUNNING))
        return self._table(
            steps.row[starts],
            ("priority", "alloc_collection_id", "cpu", "memory"),
            start_time=steps.time[starts],
            end_time=pa.array(steps.time.take(starts + 1, mode="clip"), mask=steps.is_last[starts]),
        )

    def _table(self, rows: Integers, copied: tuple[str, ...], **computed: Any) -> pa.Table:
        taken = self._events.select(copied).take(rows)
        return pa.table(dict(zip(copied, taken.columns, strict=True)) | computed)
