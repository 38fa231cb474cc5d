"""Brings the rows of one key together, in groups that fit in memory."""

import math
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Self, TypeAlias

from perf_assets.store.files import remove
from perf_assets.traces.compiled import Integers
from perf_assets.traces.engine import Item, Result
from perf_assets.traces.kinds import KINDS
from perf_assets.traces.parsed.blocks import BlockRange, StoredSegment, block_range, read_blocks
from perf_assets.traces.parsed.files import Key
from perf_assets.traces.parsed.writing import KEY_FIELDS, power_of_two, write_segments

Fields: TypeAlias = Mapping[str, Sequence[str]]
"""The wanted fields of each wanted kind."""
Group: TypeAlias = dict[str, Integers]
"""For each wanted kind, a matrix with a line for each wanted field."""
Part: TypeAlias = tuple[StoredSegment, int, int]
"""A segment, and which of how many parts of it."""

# Larger groups fall out of the processor's cache, and smaller ones spend their time opening files.
QUICKEST_ROWS = 400_000
# Only a single machine or job stays too large through three levels, and that cannot be split.
LAST_LEVEL = 2


@dataclass(frozen=True)
class HashPartitioning:
    """One level of splitting. A group that is still too large is split again, through the spill folder."""

    key: Key
    fields: Fields
    groups: int
    most_rows: int
    spill: Path
    level: int = 0

    @classmethod
    def of(
        cls,
        segments: Sequence[StoredSegment],
        key: Key,
        fields: Fields,
        most_rows: int,
        spill: Path,
        usual_rows: int = QUICKEST_ROWS,
    ) -> Self:
        rows = sum(stored.segment.rows for stored in segments)
        return cls(key, fields, _groups_for(rows, most_rows, usual_rows), most_rows, spill)

    def reads_in_place(self, stored: StoredSegment) -> bool:
        # Rows without a machine may go to any group of machines.
        is_split_so = stored.segment.key == self.key or self.key == "machine"
        return self.groups == 1 or (is_split_so and stored.segment.blocks >= self.groups)

    def rewrite(self, segments: Sequence[StoredSegment]) -> list[StoredSegment]:
        """The same rows in a spill file, with a block for each group."""
        return self._spilled([block_range(stored) for stored in segments])

    def apply(
        self, function: Callable[[Group], Result], segments: Sequence[StoredSegment], group: int
    ) -> tuple[int, list[Result]]:
        """The group's number, and its result, or one for each of its parts if it is too large."""
        ranges = [blocks for stored in segments if (blocks := block_range(stored, group, self.groups)).rows]
        rows = sum(blocks.rows for blocks in ranges)
        if rows <= self.most_rows or self.level == LAST_LEVEL:
            return group, [function(_read(ranges, self.fields))] if rows or group == self.level == 0 else []
        spill = self.spill / uuid.uuid4().hex
        finer = replace(self, groups=_groups_for(rows, self.most_rows), spill=spill, level=self.level + 1)
        try:
            spilled = finer._spilled(ranges)
            return group, [result for part in range(finer.groups) for result in finer.apply(function, spilled, part)[1]]
        finally:
            remove(spill)

    def _spilled(self, ranges: Sequence[BlockRange]) -> list[StoredSegment]:
        self.spill.mkdir(parents=True, exist_ok=True)
        # A name of its own, since Spark may run a task twice at once.
        path, spilled = self.spill / f"{uuid.uuid4().hex}.rows", []
        with path.open("wb") as file:
            for kind, of_kind in groupby(sorted(ranges, key=_kind), _kind):
                keys = [name for name in KEY_FIELDS[self.key] if name in KINDS[kind].fields]
                fields = tuple(dict.fromkeys([*self.fields[kind], *keys]))
                chunks = in_batches(of_kind, lambda blocks: blocks.rows, QUICKEST_ROWS // 4)
                batches = (read_blocks(chunk, fields) for chunk in chunks)
                segments = write_segments(file, fields, batches, self.key, blocks=self.groups, level=self.level)
                spilled += [StoredSegment(path, kind, fields, segment) for segment in segments]
        return spilled


def in_any_parts(segments: Sequence[StoredSegment], most_rows: int) -> list[list[Part]]:
    """The rows in one or more groups of the usual size, whatever their keys."""
    parts = []
    for stored in segments:
        count = min(_groups_for(stored.segment.rows, most_rows), stored.segment.blocks)
        parts += [(stored, number, count) for number in range(count)]
    return list(in_batches(parts, lambda part: part[0].segment.rows // part[2], _usual_rows(most_rows))) or [[]]


def apply_to_parts(function: Callable[[Group], Result], fields: Fields, parts: Sequence[Part]) -> Result:
    return function(_read([block_range(*part) for part in parts], fields))


def _read(ranges: Sequence[BlockRange], fields: Fields) -> Group:
    return {
        kind: read_blocks([blocks for blocks in ranges if blocks.stored.kind == kind], names)
        for kind, names in fields.items()
    }


def in_batches(items: Iterable[Item], rows_of: Callable[[Item], int], most_rows: int) -> Iterator[list[Item]]:
    """Consecutive items, up to `most_rows` at a time unless one alone has more."""
    batch: list[Item] = []
    rows = 0
    for item in items:
        if batch and rows + rows_of(item) > most_rows:
            yield batch
            batch, rows = [], 0
        batch.append(item)
        rows += rows_of(item)
    if batch:
        yield batch


def _kind(blocks: BlockRange) -> str:
    return blocks.stored.kind


def _usual_rows(most_rows: int, wanted: int = QUICKEST_ROWS) -> int:
    """Half of what fits, which leaves room for groups that come out larger than the rest."""
    return min(wanted, most_rows // 2)


def _groups_for(rows: int, most_rows: int, wanted: int = QUICKEST_ROWS) -> int:
    return power_of_two(math.ceil(rows / _usual_rows(most_rows, wanted)))
