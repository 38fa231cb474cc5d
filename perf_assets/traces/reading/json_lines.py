"""Cuts the wanted fields out of JSON lines as text. They get their types as those of CSV do."""

import codecs
from collections.abc import Iterator
from typing import IO

import msgspec
import numpy as np
import pyarrow as pa

from perf_assets.traces.kinds import Kind
from perf_assets.traces.reading.json_scanner import Keys, scan_lines
from perf_assets.traces.reading.layout import Layout
from perf_assets.traces.reading.source import UnreadableShardError, line_blocks

BLOCK_BYTES = 4 << 20
BATCH_ROWS = 1 << 15
LARGEST_ARRAY = 64 << 20


def parse_json(file: IO[bytes], layout: Layout) -> Iterator[pa.RecordBatch]:
    keys, names = _keys(layout.kind), list(layout.kind.fields)
    spans, lines_before = np.empty((len(names), 2), np.int64), 0
    for block in _array_as_lines(file) if layout.is_array else _blocks(file):
        text = np.frombuffer(block.toreadonly(), np.uint8)
        # Pages that are never touched cost nothing, so each field can have room for the whole block.
        values = np.frombuffer(pa.allocate_buffer(len(names) * len(text)), np.uint8).reshape(len(names), len(text))
        at = 0
        while at < len(text):
            offsets = np.empty((len(names), BATCH_ROWS + 1), np.int32)
            offsets[:, 0] = 0
            validity = np.zeros((len(names), BATCH_ROWS // 8), np.uint8)
            at, rows, lines, is_broken = scan_lines(text, at, keys, spans, values, offsets, validity)
            lines_before += lines
            if is_broken:
                raise UnreadableShardError(
                    f"line {lines_before + 1:,} is not a whole JSON object (truncated or corrupt?). Download it again."
                )
            buffers = (list(map(pa.py_buffer, parts)) for parts in zip(validity, offsets, values, strict=True))
            yield pa.RecordBatch.from_arrays([pa.Array.from_buffers(pa.string(), rows, its) for its in buffers], names)


def _keys(kind: Kind) -> Keys:
    """The fields in their order, then the object that holds the amounts."""
    names = [*kind.fields.values(), *filter(None, [kind.resources])]
    quoted = [f'"{name.rpartition(".")[2]}"'.encode() for name in names]
    spelled = np.array(quoted, "S32").view(np.uint8).reshape(len(names), 32)
    return Keys(spelled, np.array([len(key) for key in quoted]), len(kind.integers), len(kind.fields))


def _blocks(file: IO[bytes]) -> Iterator[memoryview]:
    return (block[3:] if bytes(block[:3]) == codecs.BOM_UTF8 else block for block in line_blocks(file, BLOCK_BYTES))


def _array_as_lines(file: IO[bytes]) -> Iterator[memoryview]:
    """One array of objects, as BigQuery's console saves a result."""
    text = bytearray()
    for block in _blocks(file):
        text += block
        if len(text) > LARGEST_ARRAY:
            raise UnreadableShardError(
                f"it is one JSON array of over {LARGEST_ARRAY >> 20} MB. Write one object per line: jq -c '.[]' does."
            )
    try:
        objects = msgspec.json.decode(text.replace(b"\n", b" "), type=list[msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        raise UnreadableShardError("it is not a whole JSON array (truncated or corrupt?). Download it again.") from None
    for first in range(0, len(objects), BATCH_ROWS):
        yield memoryview(b"\n".join(objects[first : first + BATCH_ROWS]))
