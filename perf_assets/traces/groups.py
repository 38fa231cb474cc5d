"""Runs a function over a cell's parsed rows, one group of machines, jobs or tasks at a time, in flat memory."""

import logging
import uuid
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from perf_assets.errors import RunFailedError
from perf_assets.store.files import remove
from perf_assets.text import file_stem
from perf_assets.traces.disk import check_room, spill_folder
from perf_assets.traces.engine import Engine, Item, Result, run_all, run_each
from perf_assets.traces.files import CellFolder, TraceFile
from perf_assets.traces.kinds import KINDS
from perf_assets.traces.naming import named_paths
from perf_assets.traces.parsed.blocks import StoredSegment, segments_of
from perf_assets.traces.parsed.columns import to_arrow
from perf_assets.traces.parsed.files import DamagedRowsError, Key, describe
from perf_assets.traces.parsed.partitioning import (
    QUICKEST_ROWS,
    Fields,
    Group,
    HashPartitioning,
    apply_to_parts,
    in_any_parts,
    in_batches,
)
from perf_assets.traces.parsed.writing import SEGMENT_ROWS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CellRows:
    """A cell's parsed rows. Any that turn out to be damaged are made again from their shard."""

    folder: CellFolder
    files: Mapping[Path, TraceFile]
    """By the path of their parsed rows."""
    segments: Mapping[Path, list[StoredSegment]]
    engine: Engine
    spill: Path

    @property
    def kinds(self) -> set[str]:
        """The tables that the cell has."""
        return {str(file.kind) for file in self.files.values()}

    @property
    def year(self) -> int:
        return next((file.year for file in self.files.values() if file.year), 2019)

    def map(
        self,
        function: Callable[[dict[str, pa.Table]], Result],
        *,
        by: Key | None,
        columns: Fields,
        doing: str = "Computing",
        usual_rows: int = QUICKEST_ROWS,
    ) -> Iterator[Result]:
        """The results of `function` for each group, in any order. Each row is in one group, and there is always one.

        A group has a table for each key of `columns`. By machine, rows without one are spread over the groups. With
        `by=None` rows are split in any way. Both read in place; by job or task, `columns` first go through the spill
        folder. The function runs in threads or on Spark, so it must be picklable and may be called twice. One that
        is slow to start can ask for groups of more `usual_rows`, which it gets as far as memory allows.
        """
        on_matrices = partial(_on_tables, function, columns)
        return self.map_matrices(on_matrices, by=by, columns=columns, doing=doing, usual_rows=usual_rows)

    def map_matrices(
        self,
        function: Callable[[Group], Result],
        *,
        by: Key | None,
        columns: Fields,
        doing: str,
        placed_only: bool = False,
        usual_rows: int = QUICKEST_ROWS,
    ) -> Iterator[Result]:
        """As `map`, with the matrices of `parsed.columns`. With `placed_only`, rows without a machine are left out."""
        if by:
            groups = self.map_numbered(
                function, by=by, columns=columns, doing=doing, placed_only=placed_only, usual_rows=usual_rows
            )
            return (result for _, results in groups for result in results)
        parts = in_any_parts(self._segments_of(columns, placed_only), self.engine.rows_at_once)
        return self._run(doing, partial(apply_to_parts, function, columns), parts)

    def map_numbered(
        self,
        function: Callable[[Group], Result],
        *,
        by: Key,
        columns: Fields,
        doing: str,
        placed_only: bool = False,
        usual_rows: int = QUICKEST_ROWS,
        skip: Container[int] = (),
    ) -> Iterator[tuple[int, list[Result]]]:
        """Each group's number, with a result for each of its parts. Numbers hold for the same files and memory."""
        segments = self._segments_of(columns, placed_only)
        with self._spill_folder() as spill:
            partitioning = HashPartitioning.of(segments, by, columns, self.engine.rows_at_once, spill, usual_rows)
            in_place = [stored for stored in segments if partitioning.reads_in_place(stored)]
            others = [stored for stored in segments if not partitioning.reads_in_place(stored)]
            check_room(spill, sum(stored.segment.rows for stored in others))
            batches = list(in_batches(others, lambda stored: stored.segment.rows, SEGMENT_ROWS))
            for spilled in self._run(f"Grouping by {by}", partitioning.rewrite, batches):
                in_place += spilled
            numbers = [number for number in range(partitioning.groups) if number not in skip]
            yield from self._run(doing, partial(partitioning.apply, function, in_place), numbers)

    def _segments_of(self, columns: Fields, placed_only: bool) -> list[StoredSegment]:
        return [
            stored
            for of_file in self.segments.values()
            for stored in of_file
            if stored.kind in columns and (stored.segment.key == "machine" or not placed_only)
        ]

    @contextmanager
    def _spill_folder(self) -> Iterator[Path]:
        folder = self.spill / uuid.uuid4().hex
        try:
            yield folder
        finally:
            remove(folder)
            with suppress(OSError):
                self.spill.rmdir()

    def _run(self, doing: str, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Items that meet a damaged file are run again once it is mended."""
        mended: set[Path] = set()
        while items:
            failures = []
            for outcome in run_each(self.engine, doing, partial(_noting_damage, task), items):
                if isinstance(outcome, _Damage):
                    failures.append(outcome)
                else:
                    yield outcome
            items = [failure.item for failure in failures]  # type: ignore[misc]
            damaged = {failure.path for failure in failures}
            if hopeless := damaged & mended or damaged - self.files.keys():
                raise RunFailedError(f"{min(hopeless)} was damaged right after it was written. Check the disk.")
            self._mend(sorted(damaged))
            mended |= damaged

    def _mend(self, paths: Sequence[Path]) -> None:
        for path, segments in _restored(self.folder, {path: self.files[path] for path in paths}, self.engine).items():
            # The rows of an older parser may differ from those that finished groups have used.
            if segments != self.segments[path]:
                raise RunFailedError(f"{path} was damaged, and has been made anew. Run this again.")


def open_rows(
    folder: CellFolder,
    files: Sequence[TraceFile],
    engine: Engine,
    spill: Path | str | None = None,
    *,
    alone: bool = True,
) -> CellRows:
    """The rows of those `files` that count. One who is `alone`, by the cell's lock, clears a killed run's spill."""
    counted = {folder.parsed_file(file): file for file in files if file.status == "read"}
    described = {path: describe(path) for path in counted}
    segments = {path: segments_of(path, parsed) for path, parsed in described.items() if parsed}
    segments |= _restored(folder, {path: file for path, file in counted.items() if path not in segments}, engine)
    # The data folder is part of the name, since several may share a spill folder.
    name = file_stem(f"{folder.cell} {folder.data}") if alone else f".{uuid.uuid4().hex}.tmp"
    remove(own_spill := spill_folder(folder.data, spill) / name)
    return CellRows(folder, counted, segments, engine, own_spill)


def _restored(folder: CellFolder, files: Mapping[Path, TraceFile], engine: Engine) -> dict[Path, list[StoredSegment]]:
    if not files:
        return {}
    from perf_assets.traces.reading.restoring import restore

    log.info("Cell %s: making the parsed rows of %s again.", folder.cell, named_paths([f.path for f in files.values()]))
    restored = run_all(engine, "Reading", partial(restore, folder), list(files.values()))
    return {path: segments_of(path, parsed) for path, parsed in restored}


@dataclass(frozen=True)
class _Damage:
    item: object
    path: Path


def _noting_damage(task: Callable[[Item], Result], item: Item) -> Result | _Damage:
    try:
        return task(item)
    except DamagedRowsError as error:
        return _Damage(item, error.args[0])


def _on_tables(function: Callable[[dict[str, pa.Table]], Result], columns: Fields, group: Group) -> Result:
    return function({kind: to_arrow(KINDS[kind], columns[kind], matrix) for kind, matrix in group.items()})
