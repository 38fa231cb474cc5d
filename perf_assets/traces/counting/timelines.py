"""Rows ordered by owner and time, and the look-ups that figures make in them."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from perf_assets.traces.codes import AFTER_TRACE

Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]


def numbered(values: NDArray[Any]) -> Integers:
    """A number from 0 for each distinct value."""
    return np.asarray(pa.array(values).dictionary_encode().indices).astype(np.int64)


def instances(machine: Integers, collection_id: Integers, instance_index: NDArray[np.int32]) -> Integers:
    """A number from 0 for each instance on each numbered machine."""
    job = numbered(collection_id) * (machine.max(initial=0) + 1) + machine
    return numbered((job if job.max(initial=0) < 2**31 else numbered(job)) << 32 | instance_index.view(np.uint32))


class Clock:
    """Packs an owner (a machine or an instance) and a time into one key that sorts by both."""

    def __init__(self, owners: int, *times: Integers) -> None:
        self.bits = 62 - owners.bit_length()
        self._latest = (1 << self.bits) - 1
        # A month of microseconds fits as it is beside a million owners. Otherwise times give way to their ranks.
        fits = all((((part >= 0) & (part < self._latest)) | (part == AFTER_TRACE)).all() for part in times)
        self._ranked = None if fits else np.unique(np.concatenate(times))

    def keys(self, owner: Integers, time: Integers) -> Integers:
        small = np.minimum(time, self._latest) if self._ranked is None else np.searchsorted(self._ranked, time)
        return owner << self.bits | small


class Timeline:
    """Rows sorted by owner, then by time, then by `tie_breakers`."""

    def __init__(self, clock: Clock, owner: Integers, time: Integers, *tie_breakers: NDArray[Any]) -> None:
        self._clock = clock
        keys = clock.keys(owner, time)
        self.rows = np.argsort(keys)
        self.keys = keys[self.rows]
        self.owner = self.keys >> clock.bits
        # One sort of a packed key is many times quicker than one per column, and few rows tie.
        repeats = np.flatnonzero(self.keys[1:] == self.keys[:-1]) if tie_breakers else np.empty(0, np.int64)
        if len(repeats):
            tied = np.union1d(repeats, repeats + 1)
            rows = self.rows[tied]
            self.rows[tied] = rows[np.lexsort([*(column[rows] for column in reversed(tie_breakers)), self.keys[tied]])]

    def last_until(self, owner: Integers, time: Integers) -> Integers:
        """The position of the last row at or before each time. Ask `belongs` whether it is the owner's."""
        return np.searchsorted(self.keys, self._clock.keys(owner, time), side="right") - 1

    def belongs(self, positions: Integers, owner: Integers) -> Flags:
        return np.asarray(np.append(self.owner, -1)[positions] == owner)

    def pick(self, values: NDArray[Any], positions: Integers) -> NDArray[Any]:
        """The values of the rows at these positions. They mean nothing where `belongs` is false."""
        if not len(values):
            return np.zeros(len(positions), values.dtype)
        return np.asarray(values.take(self.rows.take(positions, mode="clip")))

    def totals(self, owner: Integers, time: Integers, *steps: Integers) -> list[Integers]:
        """For each of `steps`, the sum over the owner's rows at or before each time."""
        end = self.last_until(owner, time) + 1
        start = np.searchsorted(self.owner, np.arange(owner.max(initial=0) + 1))[owner]
        running = (np.concatenate([[0], np.cumsum(step[self.rows])]) for step in steps)
        return [sums[end] - sums[start] for sums in running]
