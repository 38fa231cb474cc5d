"""Gives parsed fields their types and the codes of 2019, or says which value is wrong."""

import re
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from perf_assets.traces.codes import EVENTS_OF_2011, MACHINE_EVENTS_OF_2011
from perf_assets.traces.kinds import EVENTS, Kind
from perf_assets.traces.reading.layout import Layout
from perf_assets.traces.reading.source import UnreadableShardError

# Amounts are fractions of a machine. Beyond this, sums of them in billionths could overflow.
LARGEST_AMOUNT = 10_000


def schema_of(kind: Kind) -> pa.Schema:
    return pa.schema([(name, kind.integers.get(name, "float64")) for name in kind.fields])


def typed(rows: pa.Table, layout: Layout) -> pa.Table:
    if layout.format == "csv" and all(column.null_count for column in rows.columns):
        rows = rows.filter(reduce(pc.or_, (column.is_valid() for column in rows.columns)))
    schema = schema_of(layout.kind)
    columns = {
        field.name: _column(rows[field.name], field.type, layout.kind.fields[field.name])
        if field.name in rows.column_names
        else pa.nulls(len(rows), field.type)
        for field in schema
    }
    if layout.year == 2011 and "type" in columns:
        codes = EVENTS_OF_2011 if layout.kind is EVENTS else MACHINE_EVENTS_OF_2011
        try:
            columns["type"] = pa.array(map(int, codes), pa.int8()).take(columns["type"])
        except pa.ArrowIndexError:
            raise UnreadableShardError(f"an event type is not one of 2011's codes, 0 to {len(codes) - 1}.") from None
    return pa.table(columns, schema)


def _column(values: pa.ChunkedArray, target: pa.DataType, name: str) -> pa.ChunkedArray:
    is_amount = pa.types.is_floating(target)
    try:
        values = values.cast(target)
    except pa.ArrowInvalid:
        values = _tidied(values.cast(pa.string()), is_amount)
        try:
            values = values.cast(target)
        except pa.ArrowInvalid as error:
            raise UnreadableShardError(_fault(name, error, is_amount)) from None
    if is_amount:
        if (largest := pc.max(pc.abs(values)).as_py() or 0) > LARGEST_AMOUNT:
            raise UnreadableShardError(f"{name} holds {largest:g}, but should be a fraction of the largest machine.")
        if pc.any(is_nan := pc.is_nan(values)).as_py():
            values = pc.if_else(is_nan, None, values)
    return values


def _tidied(texts: pa.ChunkedArray, is_amount: bool) -> pa.ChunkedArray:
    """Undoes what does no harm: padding, decimal commas, and the `.0` that pandas gives ids in a column with gaps."""
    texts = pc.utf8_trim_whitespace(texts)
    texts = pc.replace_substring(texts, ",", ".") if is_amount else pc.replace_substring_regex(texts, r"[.,]00?$", "")
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _fault(name: str, error: pa.ArrowInvalid, is_amount: bool) -> str:
    value = found[1][:60] if (found := re.search(r"string: '(.*)' as a scalar", str(error), re.DOTALL)) else "?"
    if not is_amount and re.fullmatch(r"[\d.,]+E\+?\d+", value, re.IGNORECASE):
        return f"{name} holds {value}: a spreadsheet has rounded it, and the digits are lost. Use the original file."
    return f"{name} holds {value!r}, which is not a {'number' if is_amount else 'whole number in range'}."
