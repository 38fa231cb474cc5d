"""One parser per format. Each streams the wanted fields, still untyped where the format leaves that open."""

import re
from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from perf_assets.traces.reading.json_lines import parse_json
from perf_assets.traces.reading.layout import Layout
from perf_assets.traces.reading.source import as_corrupt_parquet, line_blocks

EMPTY_ROW = re.compile(rb"(?<![^\r\n])[,;|\t ]+(?![^\r\n])")


def parse(file: IO[bytes], layout: Layout) -> Iterator[pa.Table]:
    return {"json": parse_json, "csv": _csv, "parquet": _parquet}[layout.format](file, layout)


def _parquet(file: IO[bytes], layout: Layout) -> Iterator[pa.Table]:
    columns = list(layout.columns.values())
    with as_corrupt_parquet():
        shard = pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True)
        for batch in shard.iter_batches(1 << 17, columns=columns, use_threads=False):
            yield pa.Table.from_batches([batch]).flatten().select(columns).rename_columns(list(layout.columns))


def _csv(file: IO[bytes], layout: Layout) -> Iterator[pa.Table]:
    columns = list(layout.columns.values())
    dialect = pyarrow.csv.ParseOptions(delimiter=layout.separator)
    as_text = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(columns, pa.string()), include_columns=columns, strings_can_be_null=True
    )
    for number, block in enumerate(line_blocks(file, 4 << 20)):
        reading = pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=len(block) + 1,
            skip_rows=0 if number else layout.lines_above,
            column_names=[str(position) for position in range(layout.width)],
        )
        # A header that ends the file without a line break cannot be skipped.
        text = block if number or block[-1] == ord("\n") else bytes(block) + b"\n"
        try:
            rows = pyarrow.csv.read_csv(pa.BufferReader(text), reading, dialect, as_text)
        except pa.ArrowInvalid:
            # An empty row may have any width. Arrow's hook for such rows prints a traceback if one is not UTF-8.
            rows = pyarrow.csv.read_csv(pa.BufferReader(EMPTY_ROW.sub(b"", text)), reading, dialect, as_text)
        yield rows.rename_columns(list(layout.columns))
