"""Parses JSON lines with DuckDB, fed by isal, which inflates three times as fast as DuckDB does."""

import codecs
import json
from collections.abc import Iterator
from typing import IO

import duckdb
import numpy as np
import pyarrow as pa

from perf_assets.store.duck import connect
from perf_assets.traces.kinds import USAGE, Kind
from perf_assets.traces.reading.layout import Layout
from perf_assets.traces.reading.source import UnreadableShardError, line_blocks

LINES = pa.schema([("line", pa.string())])


class _Feed:
    """The file's lines as Arrow batches. It remembers what DuckDB's errors leave out: the place, and the cause."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._block = memoryview(b"")
        self._lines_before = 0
        self.stopped_by: BaseException | None = None

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        try:
            for block in line_blocks(self._file):
                self._block = block = block[3:] if bytes(block[:3]) == codecs.BOM_UTF8 else block
                ends = np.flatnonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n")) + 1
                offsets = pa.py_buffer(np.concatenate([[0], ends, [len(block)]], dtype=np.int32))
                yield pa.record_batch([pa.StringArray.from_buffers(len(ends) + 1, offsets, pa.py_buffer(block))], LINES)
                self._lines_before += len(ends) + 1
        except (UnreadableShardError, OSError) as error:
            self.stopped_by = error

    def fault(self) -> str | None:
        for number, line in enumerate(bytes(self._block).split(b"\n"), self._lines_before + 1):
            try:
                json.loads(line if line.strip() else "{}")
            except (ValueError, RecursionError):
                return f"line {number:,} is not a whole JSON object (truncated or corrupt?). Download it again."
        return None


def parse_json(file: IO[bytes], layout: Layout) -> Iterator[pa.Table]:
    feed = _Feed(file)
    with connect(threads="1") as connection:
        connection.register("lines", pa.RecordBatchReader.from_batches(LINES, feed).__arrow_c_stream__())
        try:
            for batch in connection.sql(_query(layout.kind)).to_arrow_reader(1 << 15):
                yield pa.Table.from_batches([batch])
        except (duckdb.Error, OSError, UnicodeDecodeError) as error:
            raise UnreadableShardError(feed.fault() or str(error).splitlines()[0][:300]) from None
    if feed.stopped_by:
        raise feed.stopped_by


def _query(kind: Kind) -> str:
    # Integers are read as text, because DuckDB would take a mangled id such as 1.68846E+11 for a number.
    shape = dict.fromkeys(kind.integers, "VARCHAR") | {kind.resources: {"cpus": "DOUBLE", "memory": "DOUBLE"}}
    row = f"from_json(line, '{json.dumps(shape)}')"
    if kind is USAGE:
        # In Google's usage rows, the last field that is kept is the first nested one. Seven tenths of the text follow.
        start = f"""try(from_json(split_part(line, '}}', 1) || '}}}}', '{json.dumps(shape)}'))"""
        row = f"if(suffix(line, ']}}' || chr(10)), {start}, {row})"

    def field(name: str, dotted: str) -> str:
        if name in kind.integers and kind is not USAGE:
            return f"row.{dotted} AS {name}"
        # A second look, at the whole line, finds a field that stands later and fails on an amount that is no number.
        again = f"(line ->> '$.{dotted}')" + ("" if name in kind.integers else "::DOUBLE")
        return f"coalesce(row.{dotted}, {again}) AS {name}"

    return f"""
        SELECT {", ".join(field(*names) for names in kind.fields.items())}
        FROM (SELECT line, {row} AS row FROM lines WHERE if(prefix(line, '{{'), true, regexp_matches(line, '\\S')))"""
