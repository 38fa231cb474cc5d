"""Finds the wanted keys in lines of JSON.

Seven tenths of a usage row follow the last field that is kept. So once a line has given every field, its rest is only
checked for closing exactly the object that the line opened, which a line that is cut or run into the next does not.
"""

from enum import IntEnum
from typing import NamedTuple, TypeAlias

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64
from numpy.typing import NDArray

from perf_assets.traces.compiled import Integers, compiled

Bytes: TypeAlias = NDArray[np.uint8]
Words: TypeAlias = NDArray[np.uint64]

_PADDING_BYTES = 32
PADDING = bytes(_PADDING_BYTES)
_EACH_BYTE = uint64(0x0101010101010101)
BROKEN = 2**62
"""A position beyond the end of any line."""
_QUOTE, _BACKSLASH, _COLON, _COMMA, _SPACE, _NEWLINE = b'"\\:, \n'
_OPEN, _CLOSE, _OPEN_LIST, _CLOSE_LIST = b"{}[]"
_N, _U, _L = b"nul"

_memchr = types.ExternalFunction("memchr", types.uintp(types.uintp, types.intc, types.uintp))


class Text(NamedTuple):
    """Lines that end in `PADDING`, so that three words can be read from any of their bytes."""

    bytes: Bytes
    words: Words


class Keys(NamedTuple):
    """The keys of the row's own fields, then of the fields in its one nested object, then of that object."""

    spelled: Words
    """With their quotes, in three words each."""
    masks: Words
    lengths: Integers
    first_nested: int
    fields: int


class Strings(NamedTuple):
    """The buffers of an Arrow string array for each field."""

    validity: Bytes
    offsets: NDArray[np.int32]
    values: Bytes
    words: Words
    spans: Integers
    """Where each field starts and stops in the present line."""


class Stop(IntEnum):
    END = 0
    FULL = 1
    BROKEN_LINE = 2


def words_at_each_byte(values: Bytes) -> Words:
    """A view of the same memory as overlapping words, for comparing and copying eight bytes at a time."""
    return np.ndarray((*values.shape[:-1], values.shape[-1] - 7), np.uint64, values, strides=values.strides)


@compiled
def scan_lines(text: Text, at: int, keys: Keys, strings: Strings, rows: int) -> tuple[int, int, int, int]:
    """Adds lines from `at` on to the `rows` in `strings`. Returns the position, the rows, the lines and a `Stop`."""
    content, length, lines = text.bytes, len(text.bytes) - _PADDING_BYTES, 0
    validity, offsets, values, words, spans = strings
    while at < length:
        newline = _memchr(content.ctypes.data + uint64(at), _NEWLINE, length - at)
        end = line_end = int(np.int64(newline - content.ctypes.data)) if newline else length
        while end > at and content[end - 1] <= _SPACE:
            end -= 1
        if end > at:
            is_full = rows == offsets.shape[1] - 1
            for field in range(keys.fields):
                is_full |= offsets[field, rows] + end - at + _PADDING_BYTES > values.shape[1]
            if is_full:
                return at, rows, lines, Stop.FULL.value
            if not _find_fields(content, text.words, at, end, keys, spans):
                return at, rows, lines, Stop.BROKEN_LINE.value
            for field in range(keys.fields):
                start, size, filled = spans[field, 0], spans[field, 1] - spans[field, 0], offsets[field, rows]
                # At least three words, since a loop that ends as foreseen is quicker than one that copies less.
                for byte in range(0, max(size, 24), 8):
                    words[uint64(field), uint64(filled + byte)] = text.words[uint64(start + byte)]
                offsets[field, rows + 1] = filled + size
                validity[field, rows >> 3] |= (size > 0) << (rows & 7)
            rows += 1
        at = line_end + 1
        lines += 1
    return at, rows, lines, Stop.END.value


@compiled
def _find_fields(text: Bytes, words: Words, at: int, end: int, keys: Keys, spans: Integers) -> bool:
    """Notes where each field's value starts and stops; an empty span is null. Returns whether the line is whole."""
    lengths, first_nested, fields = keys.lengths, keys.first_nested, keys.fields
    for field in range(fields):
        spans[field, 0] = spans[field, 1] = 0
    at = _after_spaces(text, at, end)
    # From here on the line's last byte ends every search for a byte that is no space.
    if text[at] != _OPEN or text[end - 1] != _CLOSE:
        return False
    at = _after_spaces(text, at + 1, end)
    missing, key, is_nested = (1 << fields) - 1, 0, False
    while True:
        if text[uint64(at)] != _CLOSE:
            key = _which_key(words, at, keys, key, is_nested)
            at = at + lengths[key] if key >= 0 else _after_string(text, words, at, end)
            if at >= end:
                return False
            at = _after_spaces(text, at, end)
            if text[uint64(at)] != _COLON:
                return False
            start = _after_spaces(text, at + 1, end)
            if key == fields and text[uint64(start)] == _OPEN:
                at, is_nested = _after_spaces(text, start + 1, end), True
                continue
            at = _after_value(text, words, start, end)
            if at >= end:
                return False
            if key >= 0 and not _is_null(text, start, at):
                # Where the amounts are no object, their text goes to the first of them, whose type then refuses it.
                field, is_quoted = (key if key < fields else first_nested), text[uint64(start)] == _QUOTE
                spans[field, 0], spans[field, 1] = start + is_quoted, at - is_quoted
                missing &= ~(1 << field)
            at = _after_spaces(text, at, end)
        while text[uint64(at)] == _CLOSE:
            if not is_nested or at + 1 == end:
                return not is_nested and at + 1 == end
            at, is_nested = _after_spaces(text, at + 1, end), False
        if text[uint64(at)] != _COMMA:
            return False
        if not missing and not is_nested:
            if _closes_one_object(text[at:end]):
                return True
            # A brace may stand in a string, so the rest is now read in full.
            missing = 1 << fields
        at = _after_spaces(text, at + 1, end)


@compiled
def _which_key(words: Words, at: int, keys: Keys, last: int, is_nested: bool) -> int:
    """The number of the key that starts at `at`, or -1. The search starts after the `last` one found."""
    spelled, masks, lengths, first_nested, fields = keys
    key = last
    for _ in range(len(lengths)):
        key = key + 1 if key + 1 < len(lengths) else 0
        difference = uint64(0)
        for word in range(3):
            difference |= words[uint64(at + 8 * word)] & masks[uint64(key), word] ^ spelled[uint64(key), word]
        if not difference and (first_nested <= key < fields) == is_nested:
            return key
    return -1


@compiled
def _closes_one_object(rest: Bytes) -> bool:
    depth, adjacent = np.int32(1), np.int32(0)
    for at in range(1, len(rest)):
        depth = np.int32(depth + (rest[at] == _OPEN) - (rest[at] == _CLOSE))
        adjacent = np.int32(adjacent | ((rest[at] == _OPEN) & (rest[at - 1] != _COLON)))
    return bool(depth == 0 and not adjacent)


@compiled
def _after_spaces(text: Bytes, at: int, end: int) -> int:
    while at < end and text[uint64(at)] <= _SPACE:
        at += 1
    return at


@compiled
def _after_string(text: Bytes, words: Words, at: int, end: int) -> int:
    if text[uint64(at)] != _QUOTE:
        return BROKEN
    at += 1
    while at < end:
        found = _bytes_equal(words[uint64(at)], _QUOTE) | _bytes_equal(words[uint64(at)], _BACKSLASH)
        if not found:
            at += 8
            continue
        at += int(np.int64(trailing_zeros(found))) >> 3
        if text[uint64(at)] == _QUOTE:
            return at + 1 if at < end else BROKEN
        at += 2
    return BROKEN


@compiled
def _bytes_equal(word: np.uint64, byte: int) -> np.uint64:
    """A word whose lowest set bit lies in the first byte that equals `byte`, or 0."""
    difference = word ^ _EACH_BYTE * uint64(byte)
    return (difference - _EACH_BYTE) & ~difference & _EACH_BYTE * uint64(0x80)


@compiled
def _after_value(text: Bytes, words: Words, at: int, end: int) -> int:
    first = text[uint64(at)]
    if first == _QUOTE:
        return _after_string(text, words, at, end)
    if (first == _OPEN) | (first == _OPEN_LIST):
        return _after_brackets(text, words, at, end)
    start, byte = at, first
    # A number or a literal runs up to a space, a quote, a comma, a colon or a brace.
    while _QUOTE < byte < _OPEN and byte != _COMMA and byte != _COLON:
        at += 1
        byte = text[uint64(at)]
    return at if at > start else BROKEN


@compiled
def _after_brackets(text: Bytes, words: Words, at: int, end: int) -> int:
    depth = 0
    while at < end:
        byte = text[uint64(at)]
        depth += (byte == _OPEN) + (byte == _OPEN_LIST) - (byte == _CLOSE) - (byte == _CLOSE_LIST)
        at = _after_string(text, words, at, end) if byte == _QUOTE else at + 1
        if depth == 0:
            return at
    return BROKEN


@compiled
def _is_null(text: Bytes, at: int, end: int) -> bool:
    return bool(end - at == 4 and text[at] == _N and text[at + 1] == _U and text[at + 2] == _L == text[at + 3])
