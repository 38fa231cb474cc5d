"""Look-ups by owner (a machine or an instance) and time, which need no sorting of the rows that are looked through.

Rows are matrices with a line for each field. One row is later than another by the first line in which they differ.
An owner is a number below the count of owners, or `NOBODY`.
"""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from perf_assets.traces.compiled import Integers, compiled

NOBODY = -1
_ODD = uint64(0x9E3779B97F4A7C15)


class KeyIndex:
    """Numbers the distinct keys among some rows, and finds other rows' keys among them. A key has up to three lines."""

    def __init__(self, keys: Integers) -> None:
        self._slots = np.full(2 << keys.shape[1].bit_length(), NOBODY, np.int32)
        self._distinct = np.empty((keys.shape[1], 3), np.int64)
        self.numbers = np.empty(keys.shape[1], np.int64)
        self.count = _number_keys(keys, self._slots, self._distinct, True, self.numbers)

    @property
    def first_lines(self) -> Integers:
        """The first line of each distinct key."""
        return np.ascontiguousarray(self._distinct[: self.count, :1].T)

    def find(self, keys: Integers) -> Integers:
        numbers = np.empty(keys.shape[1], np.int64)
        _number_keys(keys, self._slots, self._distinct, False, numbers)
        return numbers


@compiled
def _number_keys(keys: Integers, slots: NDArray[np.int32], distinct: Integers, adds: bool, numbers: Integers) -> int:
    """A hash table with linear probing. Returns how many keys it has added."""
    first, second, third = keys[0], keys[len(keys) // 2], keys[len(keys) - 1]
    count, mask = 0, uint64(len(slots) - 1)
    for row in range(len(numbers)):
        mixed = ((uint64(first[row]) * _ODD + uint64(second[row])) * _ODD + uint64(third[row])) * _ODD
        numbers[row] = ((mixed ^ mixed >> uint64(32)) * _ODD) >> uint64(32) & mask
    for row in range(len(numbers)):
        slot = uint64(numbers[row])
        while slots[slot] != NOBODY:
            key = distinct[uint64(slots[slot])]
            if not (key[0] ^ first[row]) | (key[1] ^ second[row]) | (key[2] ^ third[row]):
                break
            slot = (slot + uint64(1)) & mask
        if adds and slots[slot] == NOBODY:
            distinct[count, 0], distinct[count, 1], distinct[count, 2] = first[row], second[row], third[row]
            slots[slot] = count
            count += 1
        numbers[row] = slots[slot]
    return count


class Timeline:
    """Moments by owner. Each method answers for every moment, in the order in which they were given."""

    def __init__(self, owner: Integers, owners: int, time: Integers) -> None:
        """`time` must rise."""
        self._starts = np.concatenate([[0], np.cumsum(np.bincount(owner, minlength=owners))])
        self._places, self._time = np.empty_like(time), np.empty_like(time)
        _sort_by_owner(owner, time, self._starts[:-1].copy(), self._places, self._time)

    def latest(self, rows: Integers, owner: Integers) -> Integers:
        """The owner's last row whose first line is at or before the moment, or `NOBODY`."""
        latest = np.full(len(self._time), NOBODY)
        _find_latest(self._starts, self._time, rows, owner, latest)
        return latest[self._places]

    def totals(self, time: Integers, owner: Integers, steps: Integers) -> Integers:
        """For each line of `steps`, the sum over the owner's rows at or before the moment."""
        totals = np.zeros((len(steps), len(self._time)), np.int64)
        _add_up(self._starts, self._time, time, owner, steps, totals)
        return totals.take(self._places, axis=1)


@compiled
def _sort_by_owner(owner: Integers, time: Integers, free: Integers, places: Integers, sorted_time: Integers) -> None:
    for moment in range(len(owner)):
        places[moment] = free[owner[moment]]
        sorted_time[places[moment]] = time[moment]
        free[owner[moment]] += 1


@compiled
def _first_from(times: Integers, start: int, end: int, time: int) -> int:
    """The first position in `start:end` whose time is at least `time`, else `end`."""
    length = end - start
    while length > 0:
        half = length >> 1
        start += (length - half) * (times[uint64(start + half)] < time)
        length = half
    return start


@compiled
def _is_later(rows: Integers, one: int, other: int) -> bool:
    for line in range(len(rows)):
        if rows[line, uint64(one)] != rows[line, uint64(other)]:
            return bool(rows[line, uint64(one)] > rows[line, uint64(other)])
    return False


@compiled
def _find_latest(starts: Integers, times: Integers, rows: Integers, owner: Integers, latest: Integers) -> None:
    for row in range(len(owner)):
        if owner[row] != NOBODY:
            end = starts[owner[row] + 1]
            at = _first_from(times, starts[owner[row]], end, rows[0, row])
            if at < end and (latest[at] == NOBODY or _is_later(rows, row, latest[at])):
                latest[at] = row
    for number in range(len(starts) - 1):
        for at in range(starts[number] + 1, starts[number + 1]):
            if latest[at] == NOBODY:
                latest[at] = latest[at - 1]


@compiled
def _add_up(
    starts: Integers, times: Integers, time: Integers, owner: Integers, steps: Integers, totals: Integers
) -> None:
    for row in range(len(owner)):
        if owner[row] != NOBODY:
            end = starts[owner[row] + 1]
            at = _first_from(times, starts[owner[row]], end, time[row])
            for line in range(len(steps) if at < end else 0):
                totals[line, at] += steps[line, row]
    for line in range(len(steps)):
        for number in range(len(starts) - 1):
            for at in range(starts[number] + 1, starts[number + 1]):
                totals[line, at] += totals[line, at - 1]


def first_and_last(rows: Integers, owner: Integers, owners: int) -> tuple[Integers, Integers]:
    """Each owner's first row and last row, or `NOBODY`."""
    # Side by side, and with their times, so that a row costs one look into memory.
    found = np.full((owners, 4), NOBODY)
    _find_first_and_last(rows, owner, found)
    return found[:, 0], found[:, 1]


@compiled
def _find_first_and_last(rows: Integers, owner: Integers, found: Integers) -> None:
    for row in range(len(owner)):
        if owner[row] != NOBODY:
            its, time = found[uint64(owner[row])], rows[0, row]
            first, last, first_time, last_time = its[0], its[1], its[2], its[3]
            is_first, is_last = (first == NOBODY) | (time < first_time), (first == NOBODY) | (time > last_time)
            if (first != NOBODY) & ((time == first_time) | (time == last_time)):
                is_first, is_last = _is_later(rows, first, row), _is_later(rows, row, last)
            its[0], its[2] = row if is_first else first, time if is_first else first_time
            its[1], its[3] = row if is_last else last, time if is_last else last_time


def changes(rows: Integers, owner: Integers, owners: int, values: Integers) -> Integers:
    """By how much each row changes the `values` of its owner's last row. The first line of `rows` must rise."""
    steps = np.zeros_like(values)
    _find_changes(rows, owner, np.full(owners, NOBODY), values, steps)
    return steps


@compiled
def _find_changes(rows: Integers, owner: Integers, last: Integers, values: Integers, steps: Integers) -> None:
    for row in range(len(owner)):
        before = last[owner[row]]
        if before == NOBODY or _is_later(rows, row, before):
            for line in range(len(values)):
                steps[line, row] = values[line, row] - (0 if before == NOBODY else values[line, before])
            last[owner[row]] = row
