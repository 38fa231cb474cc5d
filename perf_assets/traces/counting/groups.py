"""Brings each machine's rows together through the spill folder, so that memory stays flat however large the cell.

Rows are dealt into groups by a hash of their machine. A group that is still too large is dealt again. Every file is
written whole or not at all and is never written twice, so a run that was stopped resumes where it was.
"""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from perf_assets.store.files import remove, staged, write_atomically
from perf_assets.traces.counting.rows import TAKING_PART, UNUSED_FIELDS, Columns
from perf_assets.traces.counting.tally import Tally, tally
from perf_assets.traces.edges import Edges
from perf_assets.traces.engine import Engine, run_all
from perf_assets.traces.kinds import KINDS
from perf_assets.traces.reading.values import schema_of

# Larger groups fall out of the processor's cache, and smaller ones spend their time opening files.
QUICKEST_ROWS = 400_000
MOST_GROUPS = 256


@dataclass(frozen=True)
class Piece:
    """A row group of a parsed file, or one group's batch in a dealt file."""

    kind: str
    path: Path
    number: int
    rows: int

    def load(self) -> Columns:
        with pa.memory_map(str(self.path)) as file:
            if self.path.suffix == ".parquet":
                fields = [name for name in KINDS[self.kind].fields if name not in UNUSED_FIELDS]
                rows = pq.ParquetFile(file, pre_buffer=False).read_row_group(self.number, fields, use_threads=False)
                return TAKING_PART[self.kind](rows)
            batch = pa.ipc.open_file(file).get_batch(self.number)
            return {name: batch[name].to_numpy(zero_copy_only=False) for name in batch.column_names}


Hand = tuple[int, Sequence[Piece]]
"""Pieces of one kind that are dealt together, and the number of their file."""


@dataclass(frozen=True)
class Deal:
    """One round of dealing: the files in `folder`, each with a batch for every group."""

    folder: Path
    groups: int
    depth: int
    kinds: tuple[str, ...]
    """Of each file. They are not listed from the folder, so that a missing one is an error and not a low count."""

    def write(self, hand: Hand) -> None:
        number, pieces = hand
        target = self.folder / f"{number}.arrow"
        if target.exists():
            return
        rows = _joined(pieces[0].kind, pieces)
        # Fibonacci hashing, since ids are far from random; each round takes other bits.
        mixed = rows["machine_id"].view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(48 - 16 * self.depth)
        group = (mixed.astype(np.uint16) % self.groups).astype(np.uint8)
        sizes = np.bincount(group, minlength=self.groups)
        schema = pa.record_batch({name: values[:0] for name, values in rows.items()}).schema
        schema = schema.with_metadata({"sizes": json.dumps(sizes.tolist())})
        with staged(target) as draft, pa.OSFile(str(draft), "wb") as sink, pa.ipc.new_file(sink, schema) as writer:
            for members in np.split(np.argsort(group, kind="stable"), np.cumsum(sizes)[:-1]):
                writer.write_batch(pa.record_batch([values.take(members) for values in rows.values()], schema))

    def pieces(self, group: int) -> Iterator[Piece]:
        for number, kind in enumerate(self.kinds):
            with pa.memory_map(str(path := self.folder / f"{number}.arrow")) as file:
                rows = json.loads(pa.ipc.open_file(file).schema.metadata[b"sizes"])[group]
            if rows:
                yield Piece(kind, path, group, rows)


def count_cell(parsed: Mapping[Path, str], edges: Edges, engine: Engine, spill: Path) -> Tally:
    """The tally of these parsed files, given with their kinds. `spill` must be particular to files and edges."""
    pieces = [piece for path, kind in sorted(parsed.items()) for piece in _row_groups(path, kind)]
    most_rows = engine.rows_at_once
    if _rows(pieces) <= min(most_rows, QUICKEST_ROWS):
        return _tally_pieces(edges, pieces)
    deal, hands = _plan(spill / str(most_rows), pieces, most_rows, depth=0)
    run_all(engine, "Grouping by machine", deal.write, hands)
    return _sum(run_all(engine, "Counting", partial(_count_group, edges, deal, most_rows), range(deal.groups)))


def _count_group(edges: Edges, deal: Deal, most_rows: int, group: int) -> Tally:
    saved = deal.folder / f"{group}.json"
    if saved.exists():
        return Counter({tuple(key): count for key, count in json.loads(saved.read_text())})
    pieces = list(deal.pieces(group))
    # Only a single machine stays too large through three rounds, and a machine cannot be split.
    if _rows(pieces) <= most_rows or deal.depth == 2:
        counts = _tally_pieces(edges, pieces)
    else:
        again, hands = _plan(deal.folder / str(group), pieces, most_rows, deal.depth + 1)
        for hand in hands:
            again.write(hand)
        counts = _sum(_count_group(edges, again, most_rows, part) for part in range(again.groups))
    write_atomically(saved, json.dumps(list(counts.items())))
    remove(deal.folder / str(group))
    return counts


def _plan(folder: Path, pieces: Sequence[Piece], most_rows: int, depth: int) -> tuple[Deal, list[Hand]]:
    groups = min(math.ceil(_rows(pieces) / min(QUICKEST_ROWS, most_rows / 2)), MOST_GROUPS)
    hands = _hands(pieces, most_rows)
    return Deal(folder, groups, depth, tuple(hand[0].kind for _, hand in hands)), hands


def _hands(pieces: Sequence[Piece], most_rows: int) -> list[Hand]:
    """Larger cells get larger hands, which keeps their batches long."""
    size = min(max(_rows(pieces) // 16, QUICKEST_ROWS), most_rows)
    hands: list[list[Piece]] = []
    room = 0
    for piece in sorted(pieces, key=lambda piece: piece.kind):
        if not hands or hands[-1][0].kind != piece.kind or piece.rows > room:
            hands.append([])
            room = size
        hands[-1].append(piece)
        room -= piece.rows
    return list(enumerate(hands))


def _row_groups(path: Path, kind: str) -> Iterator[Piece]:
    with pa.OSFile(str(path)) as file:
        metadata = pq.read_metadata(file)
    return (Piece(kind, path, number, metadata.row_group(number).num_rows) for number in range(metadata.num_row_groups))


def _tally_pieces(edges: Edges, pieces: Sequence[Piece]) -> Tally:
    return tally(edges, {kind: _joined(kind, pieces) for kind in KINDS})


def _joined(kind: str, pieces: Sequence[Piece]) -> Columns:
    """Filled piece by piece, so that the rows are in memory once."""
    pieces = [piece for piece in pieces if piece.kind == kind]
    no_rows = TAKING_PART[kind](schema_of(KINDS[kind]).empty_table())
    joined = {name: np.empty(_rows(pieces), values.dtype) for name, values in no_rows.items()}
    filled = 0
    for piece in pieces:
        part = piece.load()
        start, filled = filled, filled + len(part["machine_id"])
        for name, values in part.items():
            joined[name][start:filled] = values
    return {name: values[:filled] for name, values in joined.items()}


def _rows(pieces: Iterable[Piece]) -> int:
    return sum(piece.rows for piece in pieces)


def _sum(tallies: Iterable[Tally]) -> Tally:
    return sum(tallies, Counter())
