"""Sorts instance events into each instance's history."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from perf_assets.traces.compiled import Integers, compiled

# After time and type. The last three only keep rows that differ in nothing else from depending on the files' order.
TIE_BREAKERS = ("machine_id", "cpu", "memory", "priority", "scheduling_class", "alloc_collection_id")
SHORT_HISTORY = 100
GOLDEN_RATIO = -7046029254386353131
"""2^64 over it, as a signed integer: the multiplier of Fibonacci hashing."""

Histories = tuple[Integers, Integers, Integers, NDArray[np.int8]]
"""Of each event: its row number, its instance (numbered from 0), its time and its type."""


def history_order(events: pa.Table, is_alloc: NDArray[np.bool_]) -> Histories:
    """The events in order of instance, time, type and `TIE_BREAKERS`, with null first."""

    def values(name: str) -> NDArray[Any]:
        """Read-only, since Numba would compile once more for a writable array."""
        array: NDArray[Any] = events[name].to_numpy().view()
        array.flags.writeable = False
        return array

    member = values("instance_index").astype(np.int64) * 2 + is_alloc
    row, instance, time, type_ = _sorted(_numbered(values("collection_id"), member), values("time"), values("type"))

    equals_next = (instance[1:] == instance[:-1]) & (time[1:] == time[:-1]) & (type_[1:] == type_[:-1])
    if equals_next.any():
        continues = np.concatenate([[False], equals_next])
        tied = np.flatnonzero(continues | np.roll(continues, -1))
        ties = events.select(TIE_BREAKERS).take(row[tied])
        keys = [column.fill_null(-1).to_numpy() for column in reversed(ties.columns)]
        row[tied] = row[tied][np.lexsort([*keys, np.cumsum(~continues[tied])])]
    return row, instance, time, type_


def _numbered(collection: Integers, member: Integers) -> Integers:
    """A number from 0 for each distinct pair."""
    bits = (2 * len(member)).bit_length() or 1
    numbers = np.empty(len(member), np.int64)
    keys = np.empty((len(member), 2), np.int64)
    _hash_pairs(collection, member, bits, np.full(1 << bits, -1, np.int32), keys, numbers)
    return numbers


@compiled
def _hash_pairs(
    collection: Integers, member: Integers, bits: int, slots: NDArray[np.int32], keys: Integers, numbers: Integers
) -> None:
    """Fills `numbers`, by a hash table with linear probing: a slot holds a number, and `keys` that number's pair."""
    count = 0
    for row in range(len(member)):
        slot = ((collection[row] * GOLDEN_RATIO + member[row]) * GOLDEN_RATIO >> (64 - bits)) & (len(slots) - 1)
        while slots[slot] >= 0 and (keys[slots[slot], 0] != collection[row] or keys[slots[slot], 1] != member[row]):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], keys[count, 0], keys[count, 1] = count, collection[row], member[row]
            count += 1
        numbers[row] = slots[slot]


def _sorted(instance: Integers, time: Integers, type_: NDArray[np.int8]) -> Histories:
    """A counting sort by instance, then a sort of each history. A record is a time, and a type above a row number."""
    counts = np.bincount(instance)
    starts = np.cumsum(counts)
    records = np.empty((len(instance), 2), np.int64)
    _scatter(instance, time, type_, starts, records)
    for long in np.flatnonzero(counts > SHORT_HISTORY):
        history = records[starts[long] : starts[long] + counts[long]]
        history[:] = history[np.lexsort([history[:, 1], history[:, 0]])]
    _insertion_sort(records, starts, counts)
    instances = np.repeat(np.arange(len(counts)), counts)
    return records[:, 1] & 0xFFFFFFFF, instances, records[:, 0].copy(), (records[:, 1] >> 32).astype(np.int8)


@compiled
def _scatter(instance: Integers, time: Integers, type_: NDArray[np.int8], ends: Integers, records: Integers) -> None:
    """Fills each instance's records from its end, and so leaves its start in `ends`."""
    for row in range(len(instance)):
        ends[instance[row]] -= 1
        records[ends[instance[row]], 0] = time[row]
        records[ends[instance[row]], 1] = np.int64(type_[row]) << 32 | row


@compiled
def _insertion_sort(records: Integers, starts: Integers, counts: Integers) -> None:
    for number in range(len(counts)):
        start = starts[number]
        for position in range(start + 1, start + counts[number]):
            record = (records[position, 0], records[position, 1])
            while position > start and (records[position - 1, 0], records[position - 1, 1]) > record:
                records[position, 0], records[position, 1] = records[position - 1, 0], records[position - 1, 1]
                position -= 1
            records[position, 0], records[position, 1] = record
