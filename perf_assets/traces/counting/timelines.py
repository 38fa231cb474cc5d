"""Look-ups by owner (a machine or an instance) and time, which need no sorting of the rows that are looked through.

Rows are matrices with a line for each field. One row is later than another by the first line in which they differ.
An owner is a number below the count of owners, or `NOBODY`.
"""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from perf_assets.traces.compiled import Integers, compiled

NOBODY = -1


class KeyIndex:
    """Numbers the distinct keys among some rows, and finds other rows' keys among them."""

    def __init__(self, keys: Integers) -> None:
        self._slots = np.full(2 << keys.shape[1].bit_length(), NOBODY, np.int32)
        self._distinct = np.empty(keys.shape[::-1], np.int64)
        self.numbers = np.empty(keys.shape[1], np.int64)
        self.count = _number_keys(keys, self._slots, self._distinct, True, self.numbers)

    def find(self, keys: Integers) -> Integers:
        numbers = np.empty(keys.shape[1], np.int64)
        _number_keys(keys, self._slots, self._distinct, False, numbers)
        return numbers


@compiled
def _number_keys(keys: Integers, slots: NDArray[np.int32], distinct: Integers, adds: bool, numbers: Integers) -> int:
    """A hash table with linear probing. Returns how many keys it has added."""
    hashes = numbers.view(np.uint64)
    hashes[:] = 0
    for line in range(len(keys)):
        for row in range(len(hashes)):
            product = (hashes[row] ^ uint64(keys[line, row])) * uint64(0x9E3779B97F4A7C15)
            hashes[row] = product ^ product >> uint64(32)
    count, mask = 0, uint64(len(slots) - 1)
    for row in range(len(numbers)):
        slot = hashes[row] & mask
        while slots[slot] != NOBODY:
            difference = 0
            for line in range(len(keys)):
                difference |= distinct[uint64(slots[slot]), line] ^ keys[line, row]
            if not difference:
                break
            slot = (slot + uint64(1)) & mask
        if adds and slots[slot] == NOBODY:
            for line in range(len(keys)):
                distinct[count, line] = keys[line, row]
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
    first, last = np.full(owners, NOBODY), np.full(owners, NOBODY)
    _find_first_and_last(rows, owner, first, last)
    return first, last


@compiled
def _find_first_and_last(rows: Integers, owner: Integers, first: Integers, last: Integers) -> None:
    for row in range(len(owner)):
        number = owner[row]
        if number == NOBODY:
            continue
        if first[number] == NOBODY:
            first[number] = last[number] = row
        elif _is_later(rows, row, last[number]):
            last[number] = row
        elif _is_later(rows, first[number], row):
            first[number] = row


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
