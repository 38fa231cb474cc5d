"""Gives parsed fields their types and the codes of 2019, or says which value is wrong."""

import re
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from perf_assets.traces.codes import EVENTS_OF_2011, MACHINE_EVENTS_OF_2011
from perf_assets.traces.compiled import Integers, compiled
from perf_assets.traces.kinds import MACHINES
from perf_assets.traces.parsed.columns import NULL, allocate
from perf_assets.traces.reading.layout import Layout
from perf_assets.traces.reading.source import UnreadableShardError

# Amounts are fractions of a machine. Beyond this, sums of them in billionths could overflow.
LARGEST_AMOUNT = 10_000
_LARGEST_AMOUNT_BITS = int(np.float64(LARGEST_AMOUNT).view(np.int64))
_INFINITY_BITS = int(np.float64(np.inf).view(np.int64))
_ALL_BUT_SIGN = 2**63 - 1


def typed(rows: pa.RecordBatch, layout: Layout) -> Integers:
    """The rows as a matrix with a line for each of the kind's fields."""
    if layout.format == "csv" and all(column.null_count for column in rows.columns):
        rows = rows.filter(reduce(pc.or_, (column.is_valid() for column in rows.columns)))
    kind = layout.kind
    columns = allocate(len(kind.fields), len(rows))
    for (name, dotted), column in zip(kind.fields.items(), columns, strict=True):
        if name in rows.column_names and len(rows):
            _fill(column, rows[name], kind.integers.get(name), dotted)
        else:
            column[:] = NULL
        if name == "type" and layout.year == 2011:
            _map_codes(column, np.array(MACHINE_EVENTS_OF_2011 if kind is MACHINES else EVENTS_OF_2011))
    return columns


def _fill(column: Integers, values: pa.Array, integer_type: str | None, name: str) -> None:
    is_amount = integer_type is None
    values = _cast(values, is_amount, name)
    bitmap, data = values.buffers()
    numbers = _read_only(data, np.int64)[values.offset : values.offset + len(values)]
    validity = _read_only(bitmap if values.null_count else b"", np.uint8)
    largest = _LARGEST_AMOUNT_BITS if integer_type is None else np.iinfo(integer_type).max
    if not _copy_in_range(numbers, validity, values.offset, is_amount, largest, column):
        if is_amount:
            amount = pc.max(pc.abs(values)).as_py()
            raise UnreadableShardError(f"{name} holds {amount:g}, but should be a fraction of the largest machine.")
        extreme = max(pc.min_max(values).as_py().values(), key=abs)
        raise UnreadableShardError(f"{name} holds '{extreme}', which is not a whole number in range.")


def _read_only(buffer: pa.Buffer | bytes, dtype: type[np.generic]) -> np.ndarray:
    """Always read-only, so that one compiled function serves every buffer."""
    return np.frombuffer(memoryview(buffer).toreadonly(), dtype, len(buffer) // np.dtype(dtype).itemsize)


@compiled
def _copy_in_range(
    numbers: Integers, validity: NDArray[np.uint8], offset: int, is_amount: bool, largest: int, column: Integers
) -> bool:
    """Copies with `NULL` for nulls and NaN. Returns whether every value lies within `largest` of zero."""
    is_in_range = True
    for row in range(len(column)):
        column[row] = numbers[row]
    if len(validity):
        for row in range(len(column)):
            column[row] = column[row] if _is_valid(validity, offset + row) else 0
    if is_amount:
        for row in range(len(column)):
            size = column[row] & _ALL_BUT_SIGN
            is_in_range &= (size <= largest) | (size > _INFINITY_BITS)
            column[row] = NULL if size > _INFINITY_BITS else column[row] if size else 0
    else:
        # The two least 64-bit numbers are left out, for `NULL` and for the codes that packing reserves.
        least = max(-largest - 1, NULL + 2)
        for row in range(len(column)):
            is_in_range &= (column[row] >= least) & (column[row] <= largest)
    if len(validity):
        for row in range(len(column)):
            column[row] = column[row] if _is_valid(validity, offset + row) else NULL
    return is_in_range


@compiled
def _is_valid(validity: NDArray[np.uint8], position: int) -> bool:
    return bool(validity[np.uint64(position >> 3)] >> (position & 7) & 1)


def _map_codes(column: Integers, codes: Integers) -> None:
    is_given = column != NULL
    given = column[is_given]
    if ((given < 0) | (given >= len(codes))).any():
        raise UnreadableShardError(f"an event type is not one of 2011's codes, 0 to {len(codes) - 1}.")
    column[is_given] = codes[given]


def _cast(values: pa.Array, is_amount: bool, name: str) -> pa.Array:
    target = pa.float64() if is_amount else pa.int64()
    try:
        return values if values.type == target else values.cast(target)
    except pa.ArrowInvalid:
        values = _tidied(values.cast(pa.string()), is_amount)
    try:
        return values.cast(target)
    except pa.ArrowInvalid as error:
        raise UnreadableShardError(_fault(name, error, is_amount)) from None


def _tidied(texts: pa.Array, is_amount: bool) -> pa.Array:
    """Undoes what does no harm: padding, decimal commas, and the `.0` that pandas gives ids in a column with gaps."""
    texts = pc.utf8_trim_whitespace(texts)
    texts = pc.replace_substring(texts, ",", ".") if is_amount else pc.replace_substring_regex(texts, r"[.,]00?$", "")
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _fault(name: str, error: pa.ArrowInvalid, is_amount: bool) -> str:
    value = found[1][:60] if (found := re.search(r"string: '(.*)' as a scalar", str(error), re.DOTALL)) else "?"
    if not is_amount and re.fullmatch(r"[\d.,]+E\+?\d+", value, re.IGNORECASE):
        return f"{name} holds {value}: a spreadsheet has rounded it, and the digits are lost. Use the original file."
    return f"{name} holds {value!r}, which is not a {'number' if is_amount else 'whole number in range'}."
