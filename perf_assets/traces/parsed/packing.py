"""Packs the columns of a block into as few bits as its values need, and unpacks them.

A column is four words (bits per code, dictionary size, base, step), its dictionary if it has one, and a code for each
row. Without a dictionary it is frame-of-reference coding: a value is `base + (code - 3) * step`. The codes 0 to 2 stand
for null, 0 and 2^63-1, which are common in traces and would otherwise stretch the frame over all 64 bits.
"""

from typing import TypeAlias

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from perf_assets.traces.compiled import Integers, compiled

Words: TypeAlias = NDArray[np.uint64]

HEADER_WORDS = 4
_NULL, _ZERO, _LARGEST = uint64(2**63), uint64(0), uint64(2**63 - 1)
_ONE, _RESERVED_CODES = uint64(1), uint64(3)
_SECOND = uint64(10**6)
# A second is 15,625 * 2^6 microseconds. Multiplying by this inverse divides a multiple of 15,625 exactly.
_SECOND_SHIFT, _SECOND_INVERSE = 6, uint64(pow(15_625, -1, 2**64))
_GOLDEN_RATIO = uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 12
_MOST_DICTIONARY_VALUES = 2**_SLOT_BITS // 3


def pack_blocks(columns: Words, bounds: Integers, words: Words) -> Integers:
    """Packs rows `bounds[n]` to `bounds[n + 1]` as block `n`. Returns the word before which each block ends."""
    ends, codes = np.empty(len(bounds) - 1, np.int64), np.empty(np.diff(bounds).max(), np.uint64)
    _pack_blocks(columns, bounds, codes, np.empty(1 << _SLOT_BITS, np.int16), words, ends)
    return ends


@compiled
def _pack_blocks(
    columns: Words, bounds: Integers, codes: Words, slots: NDArray[np.int16], words: Words, ends: Integers
) -> None:
    at = 0
    for block in range(len(ends)):
        rows = bounds[block + 1] - bounds[block]
        if rows > 0:
            for number in range(len(columns)):
                at += _pack_column(columns[number, bounds[block] : bounds[block + 1]], codes[:rows], slots, words[at:])
        ends[block] = at


@compiled
def _pack_column(values: Words, codes: Words, slots: NDArray[np.int16], words: Words) -> int:
    base, step, shift, inverse, largest_code = _frame(values)
    width = _bit_length(largest_code)
    # A dictionary pays while its words are fewer than the bits that it saves. Near that point it is not worth the time.
    most = min(len(values) * (width - 10) // 128, _MOST_DICTIONARY_VALUES)
    size = _dictionary_codes(values, codes, slots, words[HEADER_WORDS : HEADER_WORDS + most]) if most > 0 else 0
    if size:
        width = _bit_length(uint64(size - 1))
    else:
        for row in range(len(values)):
            value = values[row]
            code = ((value - base) >> shift) * inverse + _RESERVED_CODES
            code = _ZERO if value == _NULL else code
            code = _ONE if value == _ZERO else code
            codes[row] = uint64(2) if value == _LARGEST else code
    words[0], words[1], words[2], words[3] = width, size, base, step
    _pack_bits(codes, uint64(width), words[HEADER_WORDS + size :])
    return HEADER_WORDS + size + (len(values) * width + 63) // 64


@compiled
def _frame(values: Words) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64, np.uint64]:
    """The base, the step, the shift and factor that divide by the step, and the largest code."""
    least, greatest, bits, is_null = np.int64(_LARGEST), np.int64(_NULL), _ZERO, True
    for row in range(len(values)):
        value = values[row]
        is_ordinary = (value != _NULL) & (value != _ZERO) & (value != _LARGEST)
        least = min(least, np.int64(value if is_ordinary else _LARGEST))
        greatest = max(greatest, np.int64(value if is_ordinary else _NULL))
        bits |= value if is_ordinary else _ZERO
        is_null &= value == _NULL
    if not bits:
        return _ZERO, _ONE, _ZERO, _ONE, uint64(0 if is_null else 2)
    shift = uint64(_bit_length(bits & (_ZERO - bits)) - 1)
    step, inverse = _ONE << shift, _ONE
    if shift >= _SECOND_SHIFT and least > 0 and _are_whole_seconds(values):
        step, shift, inverse = _SECOND, uint64(_SECOND_SHIFT), _SECOND_INVERSE
    largest_code = ((uint64(greatest) - uint64(least)) >> shift) * inverse + _RESERVED_CODES
    return uint64(least), step, shift, inverse, largest_code


@compiled
def _are_whole_seconds(values: Words) -> bool:
    row = 0
    while row < len(values) and (values[row] % _SECOND == _ZERO or values[row] >= _LARGEST):
        row += 1
    return row == len(values)


@compiled
def _dictionary_codes(values: Words, codes: Words, slots: NDArray[np.int16], dictionary: Words) -> int:
    """Fills `codes` and `dictionary`, and returns the number of distinct values; 0 if there are too many."""
    for position in range(len(slots)):
        slots[position] = -1
    size = 0
    for row in range(len(values)):
        value = values[row]
        slot = (value * _GOLDEN_RATIO) >> uint64(64 - _SLOT_BITS)
        while slots[slot] >= 0 and dictionary[uint64(slots[slot])] != value:
            slot = (slot + _ONE) & uint64(len(slots) - 1)
        if slots[slot] < 0:
            if size == len(dictionary):
                return 0
            slots[slot], dictionary[size] = size, value
            size += 1
        codes[row] = slots[slot]
    return size


@compiled
def _bit_length(value: np.uint64) -> int:
    length = 0
    while value:
        value >>= _ONE
        length += 1
    return length


@compiled
def _pack_bits(codes: Words, width: np.uint64, words: Words) -> None:
    word, used, at = _ZERO, _ZERO, _ZERO
    for row in range(len(codes)):
        word |= codes[row] << used
        words[at] = word
        # In two shifts, since one of 64 bits is undefined.
        carried = (codes[row] >> _ONE) >> (uint64(63) - used)
        used += width
        word = carried if used >= uint64(64) else word
        at += used >> uint64(6)
        used &= uint64(63)
    words[at] = word


@compiled
def unpack_blocks(words: Words, sizes: Integers, targets: Integers, columns: Words, row: int) -> None:
    """Unpacks consecutive blocks of `sizes` rows into `columns`, from `row` on. `words` needs two words to spare.

    A block's column `n` goes to `columns[targets[n]]`, or nowhere if that is -1.
    """
    at = 0
    for rows in sizes:
        for target in targets[: len(targets) if rows else 0]:
            if target >= 0:
                _unpack_column(words[at:], columns[target, row : row + rows])
            at += HEADER_WORDS + np.int64(words[at + 1]) + (rows * np.int64(words[at]) + 63) // 64
        row += rows


@compiled
def _unpack_column(words: Words, values: Words) -> None:
    width, size, base, step = words[0], np.int64(words[1]), words[2], words[3]
    dictionary, packed = words[HEADER_WORDS:], words[HEADER_WORDS + size :]
    mask = ~_ZERO >> (uint64(64) - width) if width else _ZERO
    bit = _ZERO
    for row in range(len(values)):
        at, used = bit >> uint64(6), bit & uint64(63)
        values[row] = (packed[at] >> used | (packed[at + _ONE] << _ONE) << (uint64(63) - used)) & mask
        bit += width
    if size:
        for row in range(len(values)):
            values[row] = dictionary[values[row]]
    else:
        for row in range(len(values)):
            code = values[row]
            value = base + (code - _RESERVED_CODES) * step
            value = _NULL if code == _ZERO else value
            value = _ZERO if code == _ONE else value
            values[row] = _LARGEST if code == uint64(2) else value
