"""Cuts the wanted fields out of JSON lines as text. They get their types as those of CSV do."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

import msgspec
import numpy as np
import pyarrow as pa

from perf_assets.traces.kinds import Kind
from perf_assets.traces.reading.json_scanner import PADDING, Keys, Stop, Strings, Text, scan_lines, words_at_each_byte
from perf_assets.traces.reading.layout import Layout
from perf_assets.traces.reading.source import LONGEST_LINE, UnreadableShardError, line_blocks

BLOCK_BYTES = 1 << 20
BATCH_ROWS = 1 << 15
LARGEST_ARRAY = 64 << 20


def parse_json(file: IO[bytes], layout: Layout) -> Iterator[pa.RecordBatch]:
    """Each batch lives in the same buffers, so it must be used up before the next is asked for."""
    keys, names = _keys(layout.kind), list(layout.kind.fields)
    strings, rows, lines_before = _empty_strings(len(names)), 0, 0
    for block in _array_as_lines(file) if layout.is_array else _blocks(file):
        text = Text(np.frombuffer(block, np.uint8), words_at_each_byte(np.frombuffer(block, np.uint8)))
        at = 0
        while at < len(block) - len(PADDING):
            at, rows, lines, stop = scan_lines(text, at, keys, strings, rows)
            lines_before += lines
            if stop == Stop.BROKEN_LINE:
                raise UnreadableShardError(
                    f"line {lines_before + 1:,} is not a whole JSON object (truncated or corrupt?). Download it again."
                )
            if stop == Stop.FULL:
                yield _batch(strings, rows, names)
                strings.validity[:], rows = 0, 0
    yield _batch(strings, rows, names)


def _empty_strings(fields: int) -> Strings:
    # Each field has room for the longest line there can be.
    room = 2 * BLOCK_BYTES + LONGEST_LINE
    values = np.frombuffer(pa.allocate_buffer(fields * room), np.uint8).reshape(fields, room)
    offsets, validity = np.zeros((fields, BATCH_ROWS + 1), np.int32), np.zeros((fields, BATCH_ROWS // 8), np.uint8)
    return Strings(validity, offsets, values, words_at_each_byte(values), np.empty((fields, 2), np.int64))


def _batch(strings: Strings, rows: int, names: list[str]) -> pa.RecordBatch:
    buffers = zip(strings.validity, strings.offsets, strings.values, strict=True)
    arrays = [pa.Array.from_buffers(pa.string(), rows, list(map(pa.py_buffer, its))) for its in buffers]
    return pa.RecordBatch.from_arrays(arrays, names)


def _keys(kind: Kind) -> Keys:
    names = [*kind.fields.values(), *filter(None, [kind.resources])]
    quoted = [f'"{name.rpartition(".")[2]}"'.encode() for name in names]
    spelled, masks = (
        np.array(texts, "S24").view(np.uint64).reshape(len(names), 3)
        for texts in (quoted, [b"\xff" * len(key) for key in quoted])
    )
    return Keys(spelled, masks, np.array([len(key) for key in quoted]), len(kind.integers), len(kind.fields))


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    return (block.removeprefix(codecs.BOM_UTF8) for block in line_blocks(file, BLOCK_BYTES, PADDING))


def _array_as_lines(file: IO[bytes]) -> Iterator[bytes]:
    """One array of objects, as BigQuery's console saves a result."""
    text = bytearray()
    for block in _blocks(file):
        text += block.removesuffix(PADDING)
        if len(text) > LARGEST_ARRAY:
            raise UnreadableShardError(
                f"it is one JSON array of over {LARGEST_ARRAY >> 20} MB. Write one object per line: jq -c '.[]' does."
            )
    try:
        objects = msgspec.json.decode(text.replace(b"\n", b" "), type=list[msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        raise UnreadableShardError("it is not a whole JSON array (truncated or corrupt?). Download it again.") from None
    yield from _blocks(io.BytesIO(b"\n".join(objects)))
