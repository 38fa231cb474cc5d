"""Looks at one file, and parses it into Parquet. Both steps run on any engine, and never raise for a bad file."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from perf_assets.store.files import staged
from perf_assets.traces.files import CellFolder, TraceFile, stamp_of
from perf_assets.traces.kinds import KINDS_BY_TABLE
from perf_assets.traces.naming import table_of
from perf_assets.traces.reading.layout import Layout, identify
from perf_assets.traces.reading.parsers import parse
from perf_assets.traces.reading.source import UnreadableShardError
from perf_assets.traces.reading.values import schema_of, typed

ROW_GROUP = 1 << 18
ATTEMPTS = 3
# Rows are in no order, so statistics and dictionaries would save nothing. Split bytes compress twice as fast.
QUICK_PARQUET = {
    "compression": "lz4",
    "use_byte_stream_split": True,
    "use_dictionary": False,
    "write_statistics": False,
}


class _ChangedError(Exception):
    pass


def inspect_shard(cell: CellFolder, shard: TraceFile) -> TraceFile:
    """Fills in what the start of the file tells: its kind, format, year and size."""
    return _attempt(cell, shard, lambda file, shard, layout: shard)


def read_shard(cell: CellFolder, shard: TraceFile) -> TraceFile:
    """Hashes the file, and parses it unless a file with the same content has been parsed."""

    def read(file: IO[bytes], shard: TraceFile, layout: Layout) -> TraceFile:
        target = cell.parsed_file(shard)
        if not target.exists() and not _copy_from_another_cell(target):
            with staged(target) as draft:
                _write(draft, (typed(rows, layout) for rows in parse(file, layout)), layout)
                if stamp_of(os.fstat(file.fileno())) != shard.stamp:
                    raise _ChangedError
        parsed = pq.read_metadata(target)
        return replace(shard, status="read", row_count=parsed.num_rows, rows_hash=parsed.metadata[b"rows"].decode())

    return _attempt(cell, shard, read, hashed=True)


def _attempt(
    cell: CellFolder, shard: TraceFile, step: Callable[[IO[bytes], TraceFile, Layout], TraceFile], hashed: bool = False
) -> TraceFile:
    source = cell.source(shard.path)
    if named := KINDS_BY_TABLE.get(table_of(str(source)) or ""):
        shard = replace(shard, kind=named.name)
    for _ in range(ATTEMPTS):
        try:
            file = source.open("rb")
        except OSError as error:
            is_escaped = isinstance(error, FileNotFoundError) and "\\x" in shard.path
            cause = "its path is not UTF-8. Rename it" if is_escaped else f"it cannot be opened: {error.strerror}"
            return replace(shard, status="failed", error=f"{cause}.")
        with file:
            status = os.fstat(file.fileno())
            shard = replace(shard, size_bytes=status.st_size, stamp=stamp_of(status))
            shard = replace(shard, content_hash=_hash(file) if hashed else None)
            try:
                layout = identify(file, str(source))
                shard = replace(shard, kind=layout.kind.name, format=layout.format, year=layout.year)
                return step(file, replace(shard, estimated_rows=layout.estimated_rows), layout)
            except _ChangedError:
                continue
            except (UnreadableShardError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                if stamp_of(os.fstat(file.fileno())) == shard.stamp:
                    cause = str(error) if isinstance(error, UnreadableShardError) else f"it is corrupt: {error!s:.300}"
                    return replace(shard, status="failed", error=cause, content_hash=shard.content_hash or _hash(file))
    return replace(shard, status="failed", error="it kept changing while it was read. Try again once it is whole.")


def _copy_from_another_cell(target: Path) -> bool:
    """Each cell has its own copy, so that it can delete what it no longer needs without asking the others."""
    if twin := next(target.parent.parent.glob(f"*/{target.name}"), None):
        with suppress(FileNotFoundError), staged(target) as draft:
            shutil.copyfile(twin, draft)
    return target.exists()


def _hash(file: IO[bytes]) -> str:
    file.seek(0)
    digest = xxhash.xxh3_128()
    while block := file.read(1 << 22):
        digest.update(block)
    return digest.hexdigest()


def _write(path: Path, batches: Iterable[pa.Table], layout: Layout) -> None:
    schema = schema_of(layout.kind)
    digest = xxhash.xxh3_128(f"{layout.kind.name} {layout.year}".encode())
    never_seen = None
    with pa.OSFile(str(path), "wb") as sink, pq.ParquetWriter(sink, schema, **QUICK_PARQUET) as writer:
        for rows in _row_groups(batches):
            writer.write_table(rows)
            for column in rows.columns:
                digest.update((column.fill_null(-2) if column.null_count else column).to_numpy())
            empty = [name for name in layout.kind.never_empty if rows[name].null_count == len(rows)]
            never_seen = empty if never_seen is None else [name for name in never_seen if name in empty]
        if never_seen:
            raise UnreadableShardError(f"no row has {' or '.join(never_seen)}, so it does not hold {layout.kind.name}.")
        writer.add_key_value_metadata({"rows": digest.hexdigest()})


def _row_groups(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Of one fixed size, so that the hash of the rows does not depend on how the file was packed."""
    waiting = None
    for batch in batches:
        waiting = batch if waiting is None else pa.concat_tables([waiting, batch])
        while len(waiting) >= ROW_GROUP:
            yield waiting.slice(0, ROW_GROUP).combine_chunks()
            waiting = waiting.slice(ROW_GROUP)
    if waiting:
        yield waiting.combine_chunks()
