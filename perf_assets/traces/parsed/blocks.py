"""Reads blocks back, and checks each against its checksum."""

import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from perf_assets.traces.compiled import Integers
from perf_assets.traces.parsed.columns import allocate
from perf_assets.traces.parsed.files import DamagedRowsError, ParsedFile, Segment
from perf_assets.traces.parsed.packing import unpack_blocks

_INDEX_ENTRY = struct.Struct("=4Q")


class StoredSegment(NamedTuple):
    path: Path
    kind: str
    fields: tuple[str, ...]
    segment: Segment


class BlockRange(NamedTuple):
    """Consecutive blocks of a segment."""

    stored: StoredSegment
    entries: bytes
    rows: int


def segments_of(path: Path, parsed: ParsedFile) -> list[StoredSegment]:
    return [StoredSegment(path, parsed.kind, parsed.fields, segment) for segment in parsed.segments]


def block_range(stored: StoredSegment, group: int = 0, groups: int = 1) -> BlockRange:
    """The blocks of one of `groups` equal parts. The segment must have at least that many."""
    length = stored.segment.blocks // groups * _INDEX_ENTRY.size
    with _opened(stored.path) as descriptor:
        index = os.pread(descriptor, length, stored.segment.index_offset + group * length)
    if len(index) != length:
        raise DamagedRowsError(stored.path)
    rows = sum(entry[2] for entry in _INDEX_ENTRY.iter_unpack(index))
    if rows > stored.segment.rows:
        raise DamagedRowsError(stored.path)
    return BlockRange(stored, index, rows)


def read_blocks(ranges: Sequence[BlockRange], fields: Sequence[str]) -> Integers:
    """The rows of all these blocks, as a matrix with a line for each of `fields`."""
    columns = allocate(len(fields), sum(blocks.rows for blocks in ranges))
    targets = {
        stored: np.array([fields.index(name) if name in fields else -1 for name in stored])
        for stored in {blocks.stored.fields for blocks in ranges}
    }
    row, as_words = 0, columns.view(np.uint64)
    for blocks in ranges:
        words, sizes = _checked(blocks)
        unpack_blocks(words, sizes, targets[blocks.stored.fields], as_words, row)
        row += blocks.rows
    return columns


def _checked(blocks: BlockRange) -> tuple[np.ndarray, Integers]:
    """The blocks' words and row counts. The counts seed the checksums, so a damaged index fails them too."""
    index = list(_INDEX_ENTRY.iter_unpack(blocks.entries))
    first, last = index[0][0], index[-1][1]
    if not first <= last <= blocks.stored.segment.index_offset:
        raise DamagedRowsError(blocks.stored.path)
    words = np.empty((last - first) // 8 + 3, np.uint64)
    content = words.data.cast("B")
    with _opened(blocks.stored.path) as descriptor:
        length = os.preadv(descriptor, [content[: last - first]], first)
    for start, end, rows, checksum in index:
        if end - first > length or xxhash.xxh3_64_intdigest(content[start - first : end - first], rows) != checksum:
            raise DamagedRowsError(blocks.stored.path)
    return words, np.array([entry[2] for entry in index])


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        raise DamagedRowsError(path) from None
    try:
        yield descriptor
    finally:
        os.close(descriptor)
