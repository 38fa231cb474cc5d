"""One parser per format. Each streams the wanted fields, still untyped where the format leaves that open."""

import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from perf_assets.store.files import TEMPORARY_SUFFIX
from perf_assets.traces.compiled import Integers
from perf_assets.traces.kinds import PARSER_VERSION
from perf_assets.traces.parsed.columns import NULL
from perf_assets.traces.parsed.files import ParsedFile, write_footer
from perf_assets.traces.parsed.writing import hash_rows, write_segments
from perf_assets.traces.reading.json_lines import parse_json
from perf_assets.traces.reading.layout import Layout
from perf_assets.traces.reading.source import UnreadableShardError, as_corrupt_parquet, line_blocks
from perf_assets.traces.reading.values import typed

EMPTY_ROW = re.compile(rb"(?<![^\r\n])[,;|\t ]+(?![^\r\n])")
BATCH_ROWS = 1 << 16
# In a bucket each read is a request. A column chunk of Google's fits in one, and a huge one does not fill memory.
READ_BYTES = 8 << 20


def parse_shard(file: IO[bytes], layout: Layout, target: Path, parser_version: str = PARSER_VERSION) -> ParsedFile:
    """Writes the shard's rows to `target`, whole or not at all. It is not synced, since it is checked when read."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
    try:
        with draft.open("wb") as sink:
            parsed = _write(sink, file, layout, parser_version)
        draft.replace(target)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise UnreadableShardError(f"it is corrupt: {error!s:.300}") from None
    finally:
        draft.unlink(missing_ok=True)
    return parsed


def _write(sink: IO[bytes], file: IO[bytes], layout: Layout, parser_version: str) -> ParsedFile:
    kind, fields = layout.kind, tuple(layout.kind.fields)
    rows_hash, never_seen = 0, list(kind.never_empty)

    def batches() -> Iterator[Integers]:
        nonlocal rows_hash, never_seen
        for rows in parse(file, layout):
            batch = typed(rows, layout)
            rows_hash += hash_rows(batch)
            never_seen = [name for name in never_seen if (batch[fields.index(name)] == NULL).all()]
            yield batch

    segments = write_segments(sink, fields, batches(), "machine")
    if segments and never_seen:
        raise UnreadableShardError(f"no row has {' or '.join(never_seen)}, so it does not hold {kind.name}.")
    parsed = ParsedFile(kind.name, fields, segments, f"{rows_hash % 2**64:016x}", layout.absent, parser_version)
    write_footer(sink, parsed)
    return parsed


def parse(file: IO[bytes], layout: Layout) -> Iterator[pa.RecordBatch]:
    return {"json": parse_json, "csv": _csv, "parquet": _parquet}[layout.format](file, layout)


def _parquet(file: IO[bytes], layout: Layout) -> Iterator[pa.RecordBatch]:
    with as_corrupt_parquet():
        shard = pq.ParquetFile(file, pre_buffer=False, buffer_size=READ_BYTES, page_checksum_verification=True)
        for batch in shard.iter_batches(BATCH_ROWS, columns=list(layout.columns.values()), use_threads=False):
            flat = pa.Table.from_batches([batch]).flatten().select(list(layout.columns.values()))
            yield from flat.rename_columns(list(layout.columns)).to_batches()


def _csv(file: IO[bytes], layout: Layout) -> Iterator[pa.RecordBatch]:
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
        text = block if number or block[-1] == ord("\n") else block + b"\n"
        try:
            rows = pyarrow.csv.read_csv(pa.BufferReader(text), reading, dialect, as_text)
        except pa.ArrowInvalid:
            # An empty row may have any width. Arrow's hook for such rows prints a traceback if one is not UTF-8.
            rows = pyarrow.csv.read_csv(pa.BufferReader(EMPTY_ROW.sub(b"", text)), reading, dialect, as_text)
        yield from rows.rename_columns(list(layout.columns)).to_batches()
