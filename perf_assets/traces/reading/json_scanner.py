"""Finds the wanted keys in lines of JSON.

Seven tenths of a usage row follow the last field that is kept. So once a line has given every field, its rest is only
checked for closing exactly the object that the line opened, which a line that is cut or run into the next does not.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numba import types
from numpy import uint64
from numpy.typing import NDArray

from perf_assets.traces.compiled import Integers, compiled

Bytes: TypeAlias = NDArray[np.uint8]

BROKEN = 2**62
"""A position beyond the end of any line."""
_QUOTE, _BACKSLASH, _COLON, _COMMA, _SPACE, _NEWLINE = b'"\\:, \n'
_OPEN, _CLOSE, _OPEN_LIST, _CLOSE_LIST = b"{}[]"
_N, _U, _L = b"nul"

_memchr = types.ExternalFunction("memchr", types.uintp(types.uintp, types.intc, types.uintp))


class Keys(NamedTuple):
    """The keys of the row's own fields, then of the fields in its one nested object, then of that object."""

    spelled: Bytes
    """With their quotes."""
    lengths: Integers
    first_nested: int
    fields: int


@compiled
def scan_lines(
    text: Bytes, at: int, keys: Keys, spans: Integers, values: Bytes, offsets: NDArray[np.int32], validity: Bytes
) -> tuple[int, int, int, bool]:
    """Fills the buffers of an Arrow string array for each field, from the lines at `at` until the buffers are full.

    `spans` is room for two numbers a field. Returns where it stopped, the rows, the lines, and whether at a broken one.
    """
    rows = lines = 0
    while at < len(text) and rows < offsets.shape[1] - 1:
        newline = _memchr(text.ctypes.data + uint64(at), _NEWLINE, len(text) - at)
        line_end = np.int64(newline - text.ctypes.data) if newline else len(text)
        end = line_end
        while end > at and text[end - 1] <= _SPACE:
            end -= 1
        if end > at:
            if not _find_fields(text, at, end, keys, spans):
                return at, rows, lines, True
            for field in range(keys.fields):
                start, stop, filled = spans[field, 0], spans[field, 1], np.int64(offsets[field, rows])
                for byte in range(stop - start):
                    values[uint64(field), uint64(filled + byte)] = text[uint64(start + byte)]
                offsets[field, rows + 1] = filled + stop - start
                validity[field, rows >> 3] |= (stop > start) << (rows & 7)
            rows += 1
        at = line_end + 1
        lines += 1
    return at, rows, lines, False


@compiled
def _find_fields(text: Bytes, at: int, end: int, keys: Keys, spans: Integers) -> bool:
    """Notes where each field's value starts and stops; an empty span is null. Returns whether the line is whole."""
    _, lengths, first_nested, fields = keys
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
            key = _which_key(text, at, end, keys, key, is_nested)
            at = at + lengths[key] if key >= 0 else _after_string(text, at, end)
            if at >= end:
                return False
            at = _after_spaces(text, at, end)
            if text[uint64(at)] != _COLON:
                return False
            start = _after_spaces(text, at + 1, end)
            if key == fields and text[uint64(start)] == _OPEN:
                at, is_nested = _after_spaces(text, start + 1, end), True
                continue
            at = _after_value(text, start, end)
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
def _which_key(text: Bytes, at: int, end: int, keys: Keys, last: int, is_nested: bool) -> int:
    """The number of the key that starts at `at`, or -1. The search starts after the `last` one found."""
    spelled, lengths, first_nested, fields = keys
    key = last
    for _ in range(len(lengths)):
        key = key + 1 if key + 1 < len(lengths) else 0
        length = lengths[uint64(key)]
        if (
            at + length < end
            and text[uint64(at + length - 1)] == _QUOTE
            and (first_nested <= key < fields) == is_nested
        ):
            byte = 0
            while byte < length and text[uint64(at + byte)] == spelled[uint64(key), uint64(byte)]:
                byte += 1
            if byte == length:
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
def _after_string(text: Bytes, at: int, end: int) -> int:
    if text[uint64(at)] != _QUOTE:
        return BROKEN
    at += 1
    while at < end and text[uint64(at)] != _QUOTE:
        at += 2 if text[uint64(at)] == _BACKSLASH else 1
    return at + 1 if at < end else BROKEN


@compiled
def _after_value(text: Bytes, at: int, end: int) -> int:
    first = text[uint64(at)]
    if first == _QUOTE:
        return _after_string(text, at, end)
    if (first == _OPEN) | (first == _OPEN_LIST):
        return _after_brackets(text, at, end)
    start, byte = at, first
    # A number or a literal runs up to a space, a quote, a comma, a colon or a brace.
    while _QUOTE < byte < _OPEN and byte != _COMMA and byte != _COLON:
        at += 1
        byte = text[uint64(at)]
    return at if at > start else BROKEN


@compiled
def _after_brackets(text: Bytes, at: int, end: int) -> int:
    depth = 0
    while at < end:
        byte = text[uint64(at)]
        depth += (byte == _OPEN) + (byte == _OPEN_LIST) - (byte == _CLOSE) - (byte == _CLOSE_LIST)
        at = _after_string(text, at, end) if byte == _QUOTE else at + 1
        if depth == 0:
            return at
    return BROKEN


@compiled
def _is_null(text: Bytes, at: int, end: int) -> bool:
    return bool(end - at == 4 and text[at] == _N and text[at + 1] == _U and text[at + 2] == _L == text[at + 3])
