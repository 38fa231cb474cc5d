"""Rows ordered by owner and time, and the look-ups that figures make in them."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]


def numbered(*columns: NDArray[Any]) -> Integers:
    """A number below the row count for each distinct combination of values."""

    def codes(values: NDArray[Any]) -> Integers:
        return np.asarray(pa.array(values).dictionary_encode().indices).astype(np.int64)

    result = codes(columns[0])
    for column in columns[1:]:
        result = codes(result * len(column) + codes(column))
    return result


def ranked(*times: Integers) -> list[Integers]:
    """The times replaced by their ranks among all of them: in the same order, but small enough to share a key."""
    ranks = np.unique(np.concatenate(times), return_inverse=True)[1]
    return np.split(ranks, np.cumsum([len(part) for part in times[:-1]]))


class Timeline:
    """Rows sorted by owner (a machine or an instance), then by the rank of their time, then by `tie_breakers`."""

    def __init__(self, owner: Integers, rank: Integers, *tie_breakers: NDArray[Any]) -> None:
        keys = _key(owner, rank)
        self.rows = np.argsort(keys)
        self.keys = keys[self.rows]
        self.owner = self.keys >> 32
        # One sort of a packed key is many times quicker than one per column, and few rows tie.
        repeats = np.flatnonzero(self.keys[1:] == self.keys[:-1]) if tie_breakers else np.empty(0, np.int64)
        if len(repeats):
            tied = np.union1d(repeats, repeats + 1)
            rows = self.rows[tied]
            self.rows[tied] = rows[np.lexsort([*(column[rows] for column in reversed(tie_breakers)), self.keys[tied]])]

    def last_until(self, owner: Integers, rank: Integers) -> Integers:
        """The position of the last row at or before each time. Ask `belongs` whether it is the owner's."""
        return np.searchsorted(self.keys, _key(owner, rank), side="right") - 1

    def belongs(self, positions: Integers, owner: Integers) -> Flags:
        return np.asarray(np.append(self.owner, -1)[positions] == owner)

    def pick(self, values: NDArray[Any], positions: Integers) -> NDArray[Any]:
        """The values of the rows at these positions. They mean nothing where `belongs` is false."""
        if not len(values):
            return np.zeros(len(positions), values.dtype)
        return np.asarray(values[self.rows[positions.clip(0, len(values) - 1)]])

    def totals(self, owner: Integers, rank: Integers, *steps: Integers) -> list[Integers]:
        """For each of `steps`, the sum over the owner's rows at or before each time."""
        end = self.last_until(owner, rank) + 1
        start = np.searchsorted(self.owner, np.arange(owner.max(initial=0) + 1))[owner]
        running = (np.concatenate([[0], np.cumsum(step[self.rows])]) for step in steps)
        return [sums[end] - sums[start] for sums in running]


def _key(owner: Integers, rank: Integers) -> Integers:
    return owner << 32 | rank
