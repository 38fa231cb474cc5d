"""Splits rows into blocks by a hash of their key, and writes them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np
import xxhash
from numpy import uint64

from perf_assets.traces.compiled import Integers, compiled
from perf_assets.traces.parsed.columns import allocate
from perf_assets.traces.parsed.files import Key, Segment
from perf_assets.traces.parsed.packing import HEADER_WORDS, Words, pack_blocks

MOST_BLOCKS = 256
LEAST_BLOCK_ROWS = 128
SEGMENT_ROWS = 640_000
"""Rows wait in memory until there are this many. It is about one of Google's Parquet shards."""

KEY_FIELDS: dict[Key, tuple[str, ...]] = {
    "machine": ("machine_id", "collection_id", "instance_index"),
    "job": ("collection_id",),
    "task": ("collection_id", "instance_index"),
}
"""Rows without a machine are split by job, so splitting by machine needs the ids too, where a table has them."""


def write_segments(
    file: IO[bytes],
    fields: Sequence[str],
    batches: Iterable[Integers],
    key: Key,
    *,
    blocks: int | None = None,
    level: int = 0,
) -> tuple[Segment, ...]:
    """Writes the rows of `batches`. By default a segment has as many blocks as its rows fill.

    Each `level` has a hash of its own, which splits rows that shared a block at the level before.
    """
    positions = {name: fields.index(name) if name in fields else -1 for name in KEY_FIELDS["machine"]}
    machine = positions["machine_id"] if key == "machine" else -1
    # Only the first level keeps a job's rows without a machine together, which saves rewriting them for jobs.
    index = positions["instance_index"] if key == "task" or (key == "machine" and level) else -1
    keys: tuple[Key, Key] = ("machine", "task" if index >= 0 else "job")
    segments: list[Segment] = []
    for waiting in _enough_rows(batches):
        sizes = np.zeros(2 * MOST_BLOCKS, np.int64)
        chosen = [np.empty(batch.shape[1], np.uint32) for batch in waiting]
        for batch, its_blocks in zip(waiting, chosen, strict=True):
            _choose_blocks(batch, machine, positions["collection_id"], index, level, its_blocks, sizes)
        bounds = np.concatenate([[0], np.cumsum(sizes)])
        columns, free = allocate(len(fields), bounds[-1]), bounds[:-1].copy()
        while waiting:
            _scatter(waiting.pop(), chosen.pop(), free, columns)
        for its_key, its_bounds in zip(keys, (bounds[: MOST_BLOCKS + 1], bounds[MOST_BLOCKS:]), strict=True):
            if rows := int(its_bounds[-1] - its_bounds[0]):
                count = blocks or power_of_two(rows // (2 * LEAST_BLOCK_ROWS))
                offset = _write_blocks(file, columns, its_bounds[:: MOST_BLOCKS // count].copy())
                segments.append(Segment(its_key, rows, count, offset))
    return tuple(segments)


def power_of_two(at_least: int) -> int:
    """The least one that reaches `at_least`, up to `MOST_BLOCKS`."""
    return min(1 << max(at_least - 1, 0).bit_length(), MOST_BLOCKS)


def _enough_rows(batches: Iterable[Integers]) -> Iterator[list[Integers]]:
    waiting, rows = [], 0
    for batch in batches:
        waiting.append(batch)
        rows += batch.shape[1]
        if rows >= SEGMENT_ROWS:
            yield waiting
            waiting, rows = [], 0
    yield waiting


def _write_blocks(file: IO[bytes], columns: Integers, bounds: Integers) -> int:
    """Writes the blocks, then each one's start, end, rows and checksum. Returns where that index starts."""
    sizes = np.diff(bounds)
    words = allocate(len(columns) * (sizes.sum() + len(sizes) * (HEADER_WORDS + 2))).view(uint64)
    ends = pack_blocks(columns.view(uint64), bounds, words)
    index, offset, start = [], file.tell(), 0
    for end, rows in zip(ends.tolist(), sizes.tolist(), strict=True):
        index.append(
            (offset + 8 * start, offset + 8 * end, rows, xxhash.xxh3_64_intdigest(words.data[start:end], rows))
        )
        start = end
    file.write(words.data[:start])
    file.write(np.array(index, uint64).data)
    return offset + 8 * start


@compiled
def _mixed(value: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64. Stored files depend on it."""
    value = (value ^ value >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> uint64(27)) * uint64(0x94D049BB133111EB)
    return value ^ value >> uint64(31)


@compiled
def _choose_blocks(
    batch: Integers, machine: int, job: int, index: int, level: int, blocks: np.ndarray, sizes: Integers
) -> None:
    """Rows on a machine get one of the first `MOST_BLOCKS` blocks, and the others one of as many after those."""
    for row in range(len(blocks)):
        is_placed = machine >= 0 and batch[machine, row] > 0
        key = uint64(batch[machine, row] if is_placed else batch[job, row] if job >= 0 else 0)
        if index >= 0 and not is_placed:
            key = _mixed(key) + uint64(batch[index, row])
        block = (_mixed(key) >> uint64(56 - 8 * level)) % uint64(MOST_BLOCKS) + uint64(0 if is_placed else MOST_BLOCKS)
        blocks[row] = block
        sizes[block] += 1


@compiled
def _scatter(batch: Integers, places: np.ndarray, free: Integers, columns: Integers) -> None:
    """Moves each row to the next free place of its block. `places` comes with the rows' blocks."""
    for row in range(len(places)):
        block = places[row]
        places[row] = free[block]
        free[block] += 1
    for number in range(len(batch)):
        source, target = batch[number], columns[number]
        for row in range(len(places)):
            target[places[row]] = source[row]


def hash_rows(batch: Integers) -> int:
    """The sum of a hash of each row, so that neither order nor batches matter."""
    return int(_sum_of_hashes(batch.view(uint64), np.ones(batch.shape[1], uint64)))


@compiled
def _sum_of_hashes(batch: Words, hashes: Words) -> np.uint64:
    for number in range(len(batch)):
        values = batch[number]
        for row in range(len(hashes)):
            product = (hashes[row] ^ values[row]) * uint64(0x9E3779B97F4A7C15)
            hashes[row] = product ^ product >> uint64(29)
    total = uint64(0)
    for row in range(len(hashes)):
        total += _mixed(hashes[row])
    return total
