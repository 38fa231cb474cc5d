"""Parses JSON lines with DuckDB, fed by isal, which inflates three times as fast as DuckDB does."""

import codecs
import io
import json
import threading
from array import array
from collections.abc import Iterator
from itertools import chain
from typing import IO, cast

import duckdb
import msgspec
import pyarrow as pa

from perf_assets.store.duck import connect
from perf_assets.traces.kinds import USAGE, Kind
from perf_assets.traces.reading.layout import Layout
from perf_assets.traces.reading.source import UnreadableShardError, line_blocks

BLOCKS = pa.schema([("block", pa.string())])

_thread = threading.local()


def parse_json(file: IO[bytes], layout: Layout) -> Iterator[pa.Table]:
    # An error raised into DuckDB comes back as mere text, so it waits here instead.
    stopped_by: list[Exception] = []

    def feed() -> Iterator[pa.RecordBatch]:
        try:
            yield from map(_as_text, _blocks(file))
        except (UnreadableShardError, OSError) as error:
            stopped_by.append(error)

    try:
        with _database().cursor() as connection:
            connection.execute("SET enable_progress_bar = false")
            connection.register("blocks", pa.RecordBatchReader.from_batches(BLOCKS, feed()).__arrow_c_stream__())
            for batch in connection.sql(_query(layout.kind)).to_arrow_reader(1 << 15):
                yield pa.Table.from_batches([batch])
    except (duckdb.Error, OSError, UnicodeDecodeError) as error:
        raise UnreadableShardError(_broken_line(file) or str(error).splitlines()[0][:300]) from None
    if stopped_by:
        raise stopped_by[0]


def _database() -> duckdb.DuckDBPyConnection:
    """One for each thread, since opening it takes longer than parsing a small shard."""
    if not hasattr(_thread, "database"):
        # Reading ahead would fill memory whenever the file is quicker than the parser.
        _thread.database = connect(threads="1", read_ahead_depth="0")
    return cast(duckdb.DuckDBPyConnection, _thread.database)


def _blocks(file: IO[bytes]) -> Iterator[memoryview]:
    return (block[3:] if bytes(block[:3]) == codecs.BOM_UTF8 else block for block in line_blocks(file))


def _as_text(block: memoryview) -> pa.RecordBatch:
    """The block as one string, without a copy."""
    offsets = pa.py_buffer(array("i", [0, len(block)]))
    return pa.record_batch([pa.StringArray.from_buffers(1, offsets, pa.py_buffer(block))], BLOCKS)


def _broken_line(file: IO[bytes]) -> str | None:
    """DuckDB's error does not say where."""
    lines = chain.from_iterable(io.BytesIO(block) for block in _blocks(file))
    for number, line in enumerate(lines, 1):
        try:
            msgspec.json.decode(line if line.strip() else b"{}")
        except (ValueError, RecursionError):
            return f"line {number:,} is not a whole JSON object (truncated or corrupt?). Download it again."
    return None


def _query(kind: Kind) -> str:
    # Integers are read as text, because DuckDB would take a mangled id such as 1.68846E+11 for a number.
    shape = dict.fromkeys(kind.integers, "VARCHAR") | {kind.resources: {"cpus": "DOUBLE", "memory": "DOUBLE"}}
    row = f"from_json(line, '{json.dumps(shape)}')"
    if kind is USAGE:
        # In Google's usage rows, the last field that is kept is the first nested one. Seven tenths of the text follow.
        start = f"""try(from_json(split_part(line, '}}', 1) || '}}}}', '{json.dumps(shape)}'))"""
        row = f"if(suffix(line, ']}}'), {start}, {row})"

    def field(name: str, dotted: str) -> str:
        if name in kind.integers and kind is not USAGE:
            return f"row.{dotted} AS {name}"
        # A second look, at the whole line, finds a field that stands later and fails on an amount that is no number.
        again = f"(line ->> '$.{dotted}')" + ("" if name in kind.integers else "::DOUBLE")
        return f"coalesce(row.{dotted}, {again}) AS {name}"

    return f"""
        WITH lines AS (SELECT unnest(string_split(block, chr(10))) AS line FROM blocks)
        SELECT {", ".join(field(*names) for names in kind.fields.items())}
        FROM (SELECT line, {row} AS row FROM lines WHERE if(prefix(line, '{{'), true, regexp_matches(line, '\\S')))"""
