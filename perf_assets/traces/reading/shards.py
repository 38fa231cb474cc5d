"""Opens one file or object and has it parsed. This runs on any engine, and a bad file is a result, not an error."""

import io
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import pyarrow as pa
import xxhash

from perf_assets.errors import BadInputError
from perf_assets.store.files import staged
from perf_assets.traces.buckets import Bucket, ObjectReader, RefusedError, is_url
from perf_assets.traces.files import CANNOT_BE_OPENED, CellFolder, TraceFile, stamp_of, stamped_object
from perf_assets.traces.kinds import PARSER_VERSION
from perf_assets.traces.naming import shard_name
from perf_assets.traces.parsed.files import ParsedFile, describe, first_parsers_file
from perf_assets.traces.reading.layout import identify
from perf_assets.traces.reading.parsers import parse_shard
from perf_assets.traces.reading.source import NotAShardError, UnreadableShardError

ATTEMPTS = 3
TEXT_REQUEST_BYTES = 16 << 20


@dataclass(frozen=True)
class _Opened:
    file: IO[bytes]
    size: int
    content_hash: Callable[[], str]
    stamp: Callable[[], str]
    """As of the call, which shows a change made during the reading."""


def inspect_shard(cell: CellFolder, shard: TraceFile) -> TraceFile:
    """Fills in the rows that the file seems to have, if it can be looked into."""
    with suppress(BadInputError, pa.ArrowException), _opened(cell, shard, 1 << 20) as source:
        return replace(shard, estimated_rows=identify(source.file, shard_name(shard.path).table).estimated_rows)
    return shard


def read_shard(cell: CellFolder, shard: TraceFile) -> TraceFile:
    """Hashes the file, and parses it unless a file with the same content has been parsed."""
    blank = TraceFile(shard.cell, shard.path, shard.kind, format=shard.format, shard_count=shard.shard_count)
    shard = replace(blank, size_bytes=shard.size_bytes, stamp=shard.stamp, parser_version=PARSER_VERSION)
    try:
        for _ in range(ATTEMPTS):
            with _opened(cell, shard) as source:
                before = replace(shard, size_bytes=source.size, stamp=source.stamp())
                read = _read(cell, replace(before, content_hash=source.content_hash()), source)
                if source.stamp() == read.stamp:
                    return read
    except (UnreadableShardError, RefusedError) as error:
        cause = f"{CANNOT_BE_OPENED}: {error}" if isinstance(error, RefusedError) else str(error)
        return replace(shard, status="failed", error=cause)
    return replace(shard, status="failed", error="it kept changing while it was read. Try again once it is whole.")


def parse_again(cell: CellFolder, shard: TraceFile) -> None:
    """Makes the shard's parsed rows anew from its source, which must be there and unchanged."""
    try:
        with _opened(cell, shard) as source:
            if source.content_hash() != shard.content_hash:
                raise UnreadableShardError("it has changed since.")
            parse_shard(source.file, identify(source.file, shard_name(shard.path).table), cell.parsed_file(shard))
    except (UnreadableShardError, RefusedError) as error:
        raise BadInputError(
            f"The parsed rows of {shard.path} are lost or damaged, and {error} Bring the file back and run "
            "`perf-assets trace`, or drop a missing one with --prune (`prune` in the Launchpad)."
        ) from None


def _read(cell: CellFolder, shard: TraceFile, source: _Opened) -> TraceFile:
    try:
        layout = identify(source.file, shard_name(shard.path).table)
        shard = replace(shard, kind=layout.kind.name, format=layout.format, year=layout.year)
        target = cell.parsed_file(shard)
        if not (parsed := _current(target) or _copy_from_another_cell(target)):
            parsed = parse_shard(source.file, layout, target)
            if source.stamp() != shard.stamp:
                target.unlink()
                return shard
        first_parsers_file(target).unlink(missing_ok=True)
        absent = ",".join(parsed.absent) or None
        return replace(shard, status="read", row_count=parsed.rows, rows_hash=parsed.rows_hash, absent_columns=absent)
    except NotAShardError:
        return replace(shard, status="ignored", note="neither its name nor its fields are those of a trace's table.")
    except UnreadableShardError as error:
        return replace(shard, status="failed", error=str(error))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        return replace(shard, status="failed", error=f"it is corrupt: {error!s:.300}")


@contextmanager
def _opened(cell: CellFolder, shard: TraceFile, text_request_bytes: int = TEXT_REQUEST_BYTES) -> Iterator[_Opened]:
    if is_url(shard.path):
        bucket, name = Bucket.of(shard.path)
        stamp = str(shard.stamp)
        stored = stamped_object(name, stamp)
        reader = ObjectReader(bucket, stored)
        # Parquet is read column by column, and a buffer would fetch the neighbours too.
        is_parquet = shard_name(shard.path).format == "parquet"
        with reader if is_parquet else io.BufferedReader(reader, text_request_bytes) as remote:
            # Hashing the content would fetch all of it. The server's tag changes whenever the content does.
            yield _Opened(remote, stored.size, lambda: xxhash.xxh3_128_hexdigest(stamp.encode()), lambda: stamp)  # type: ignore[arg-type]
        return
    try:
        file = cell.source(shard.path).open("rb")
    except OSError as error:
        if isinstance(error, FileNotFoundError) and "\\x" in shard.path:
            raise UnreadableShardError("its path is not UTF-8. Rename it.") from None
        raise UnreadableShardError(f"{CANNOT_BE_OPENED}: {error.strerror}.") from None
    with file:
        size = os.fstat(file.fileno()).st_size
        yield _Opened(file, size, lambda: _hash(file), lambda: stamp_of(os.fstat(file.fileno())))


def _current(path: Path) -> ParsedFile | None:
    parsed = describe(path)
    return parsed if parsed and parsed.is_current else None


def _copy_from_another_cell(target: Path) -> ParsedFile | None:
    """Each cell has its own copy, so that it can delete what it no longer needs without asking the others."""
    if twin := next(filter(_current, target.parent.parent.glob(f"*/{target.name}")), None):
        with suppress(FileNotFoundError), staged(target) as draft:
            shutil.copyfile(twin, draft)
    return _current(target)


def _hash(file: IO[bytes]) -> str:
    file.seek(0)
    digest = xxhash.xxh3_128()
    while block := file.read(1 << 22):
        digest.update(block)
    return digest.hexdigest()
