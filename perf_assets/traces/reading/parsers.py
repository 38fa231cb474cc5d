"""One parser per format. Each streams the wanted fields, still untyped where the format leaves that open."""

import codecs
import json
from collections.abc import Iterator
from typing import IO

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from perf_assets.store.duck import connect
from perf_assets.traces.kinds import USAGE, Kind
from perf_assets.traces.reading.layout import Layout
from perf_assets.traces.reading.source import UnreadableShardError, line_blocks


def parse(file: IO[bytes], layout: Layout) -> Iterator[pa.Table]:
    return {"json": _json, "csv": _csv, "parquet": _parquet}[layout.format](file, layout)


def _parquet(file: IO[bytes], layout: Layout) -> Iterator[pa.Table]:
    columns = list(layout.columns.values())
    try:
        shard = pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True)
        for batch in shard.iter_batches(1 << 17, columns=columns, use_threads=False):
            yield pa.Table.from_batches([batch]).flatten().select(columns).rename_columns(list(layout.columns))
    except OSError as error:
        raise UnreadableShardError(f"the Parquet file is corrupt ({error}). Download it again.") from None


def _csv(file: IO[bytes], layout: Layout) -> Iterator[pa.Table]:
    columns = list(layout.columns.values())
    dialect = pyarrow.csv.ParseOptions(
        delimiter=layout.separator, invalid_row_handler=lambda row: "error" if row.text.strip(",;|\t ") else "skip"
    )
    as_text = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(columns, pa.string()), include_columns=columns, strings_can_be_null=True
    )
    for number, block in enumerate(line_blocks(file)):
        reading = pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=len(block) + 1,
            skip_rows=0 if number else layout.lines_above,
            column_names=[str(position) for position in range(layout.width)],
        )
        # A header that ends the file without a line break cannot be skipped.
        text = block if number or block[-1:] == b"\n" else bytes(block) + b"\n"
        yield pyarrow.csv.read_csv(pa.BufferReader(text), reading, dialect, as_text).rename_columns(list(layout.columns))


def _json(file: IO[bytes], layout: Layout) -> Iterator[pa.Table]:
    query = _json_query(layout.kind)
    lines_before = 0
    with connect(threads="1") as connection:
        for block in line_blocks(file):
            lines = _lines(block[3:] if block[:3] == codecs.BOM_UTF8 else block)
            connection.register("lines", pa.table({"line": lines}))
            try:
                yield connection.sql(query).to_arrow_table()
            except (duckdb.InvalidInputException, duckdb.ConversionException, UnicodeDecodeError) as error:
                raise UnreadableShardError(_json_fault(block, lines_before) or str(error).splitlines()[0]) from None
            lines_before += len(lines)


def _lines(block: memoryview) -> pa.Array:
    """The block as an array of lines, without a copy."""
    ends = np.flatnonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n")) + 1
    offsets = np.concatenate([[0], ends, [len(block)]]).astype(np.int32)
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(block))


def _json_query(kind: Kind) -> str:
    # Integers are read as text, because DuckDB would take a mangled id such as 1.68846E+11 for a number.
    shape = dict.fromkeys(kind.integers, "VARCHAR") | {kind.resources: {"cpus": "DOUBLE", "memory": "DOUBLE"}}
    text = "line"
    if kind is USAGE:
        # Seven tenths of Google's usage rows are distributions that come after every field that is kept.
        text = """if(line LIKE '%]}' || chr(10) AND contains(line, ',"maximum_usage":'),
                     split_part(line, ',"maximum_usage":', 1) || '}', line)"""

    def field(name: str, dotted: str) -> str:
        # A second look at the whole line finds a field that stands elsewhere, or fails on one that is no number.
        if name in kind.integers and kind is not USAGE:
            return f"row.{dotted} AS {name}"
        again = f"(line ->> '$.{dotted}')" + ("" if name in kind.integers else "::DOUBLE")
        return f"coalesce(row.{dotted}, {again}) AS {name}"

    return f"""
        SELECT {", ".join(field(*names) for names in kind.fields.items())}
        FROM (SELECT line, from_json({text}, '{json.dumps(shape)}') AS row FROM lines
              WHERE strlen(line) > 40 OR regexp_matches(line, '\\S'))"""


def _json_fault(block: memoryview, lines_before: int) -> str | None:
    for number, line in enumerate(bytes(block).split(b"\n"), lines_before + 1):
        try:
            json.loads(line if line.strip() else "{}")
        except (ValueError, RecursionError):
            return f"line {number:,} is not a whole JSON object (truncated or corrupt?). Download it again."
    return None
