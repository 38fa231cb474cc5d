"""Sorts instance events into each instance's history."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from perf_assets.traces.compiled import Integers, compiled, compiled_with_arrays

# After time. The last two only keep rows that differ in nothing else from depending on the files' order.
TIE_BREAKERS = ("type", "machine_id", "cpu", "memory", "priority", "scheduling_class", "alloc_collection_id")
SHORT_HISTORY = 32


def history_order(events: pa.Table, is_alloc: NDArray[np.bool_]) -> tuple[Integers, Integers]:
    """The row numbers by instance, time and `TIE_BREAKERS` (null first), and the instance of each, numbered from 0."""
    collection = _numbered(events["collection_id"].combine_chunks()) * 2 + is_alloc
    instance = _numbered(pa.array(collection << 32 | events["instance_index"].to_numpy().astype(np.uint32)))
    ties = tuple(_writable(events[name].fill_null(-1).to_numpy(), np.float64) for name in TIE_BREAKERS)
    order = _sorted(instance, _writable(events["time"].to_numpy(), np.int64), ties)
    return order, instance[order]


def _numbered(values: pa.Array) -> Integers:
    return np.asarray(pc.dictionary_encode(values).indices.to_numpy(), np.int64)


def _writable(values: NDArray[np.generic], dtype: type[np.generic]) -> NDArray[np.generic]:
    """Numba would compile once more for each mixture of writable and read-only arrays."""
    return np.require(values, dtype, ["C", "W"])


@compiled_with_arrays
def _sorted(instance: Integers, time: Integers, ties: tuple[NDArray[np.float64], ...]) -> Integers:
    """A counting sort by instance, then an insertion sort of each history, since most have a handful of events."""
    ends = np.cumsum(np.bincount(instance))
    starts = ends.copy()
    order = np.empty(len(instance), np.int64)
    for row in range(len(instance)):
        starts[instance[row]] -= 1
        order[starts[instance[row]]] = row

    for number in range(len(ends)):
        start, end = starts[number], ends[number]
        if end - start > SHORT_HISTORY:
            history = order[start:end]
            order[start:end] = history[np.argsort(time[history], kind="mergesort")]
        for position in range(start + 1, end):
            row = order[position]
            while position > start:
                before = order[position - 1]
                if time[before] < time[row] or (time[before] == time[row] and not _precedes(ties, row, before)):
                    break
                order[position] = before
                position -= 1
            order[position] = row
    return order


@compiled
def _precedes(columns: tuple[NDArray[np.float64], ...], row: int, other: int) -> bool:
    for column in columns:
        if column[row] != column[other]:
            return bool(column[row] < column[other])
    return False
