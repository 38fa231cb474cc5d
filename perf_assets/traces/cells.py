"""Brings a cell up to its files: reads what is new, and decides which files count."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from perf_assets.store import Provenance, Store
from perf_assets.store.files import remove
from perf_assets.text import counted
from perf_assets.traces.engine import Engine, run_all
from perf_assets.traces.files import TraceFile, published_files, stamp_of, working_on
from perf_assets.traces.kinds import KINDS
from perf_assets.traces.naming import shard_number
from perf_assets.traces.reading.shards import inspect_shard, read_shard
from perf_assets.traces.sources import Sources
from perf_assets.traces.tables import TRACE_FILES

log = logging.getLogger(__name__)

# Between formats that hold the same rows, Google's own and the quicker to read wins.
ADVANTAGE = {"parquet": 1.002, "json": 1.001, "csv": 1.0}


def read_cell(
    store: Store, source: Provenance, sources: Sources, engine: Engine, *, wait_for_copies: bool = False
) -> list[TraceFile]:
    """Reads the new and changed files of the cell that is `source`'s partition, and publishes `trace_files`."""
    cell = source.partition
    with working_on(store, cell) as folder:
        known = published_files(store, cell)[cell]
        changes = sources.changes(cell, known)
        copying = {path for path, found in changes.to_read.items() if wait_for_copies and not found.settled}
        new = [
            TraceFile(cell, path, stamp=stamp_of(changes.to_read[path])) for path in changes.to_read.keys() - copying
        ]
        files = [*changes.kept, *(file for file in known if file.path in copying)]
        # What kept a file from being opened may have passed without a change to the file.
        unopened = {file for file in files if file.status == "failed" and not file.content_hash}
        new += [TraceFile(cell, file.path, stamp=file.stamp) for file in unopened]
        files = [file for file in files if file not in unopened]
        # Parsed rows that someone deleted are made again.
        files = [file if folder.parsed_file(file).exists() else replace(file, rows_hash=None) for file in files]
        files += run_all(engine, "Looking at files", partial(inspect_shard, folder), new)

        # A failure can make another format the fuller one, which then has to be read too.
        while unread := [file for file in _chosen(files) if not file.rows_hash]:
            log.info("Cell %s: reading %s.", cell, counted(len(unread), "file"))
            unread.sort(key=lambda file: -(file.size_bytes or 0))
            done = {file.path: file for file in run_all(engine, "Reading", partial(read_shard, folder), unread)}
            files = [done.get(file.path, file) for file in files]

        # A file that is gone from a folder that was not read stays only while its rows count. If they have turned up
        # elsewhere, it was moved, and must not come back when that file is mended or removed.
        gone = {file.path for file in files if sources.is_gone(file)}
        files = [file for file in _with_statuses(files, gone) if file.status == "read" or file.path not in gone]
        if files != known or not store.publication(source.asset, cell):
            inputs = {file.path: file.content_hash or "not read" for file in files}
            store.publish(replace(source, inputs=inputs), {TRACE_FILES: [vars(file) for file in files]})
        for leftover in set(folder.parsed.glob("*")) - {folder.parsed_file(file) for file in files}:
            remove(leftover)
    return files


def _chosen(files: Iterable[TraceFile]) -> list[TraceFile]:
    """The files of the cell's main year and, for each table, of its fullest format.

    Formats are cut differently, so mixing them would count rows twice.
    """
    usable = [file for file in files if file.status != "failed"]
    of_year = _fullest(usable, lambda file: file.year)
    by_kind = ([file for file in of_year if file.kind == kind] for kind in KINDS)
    return [file for of_kind in by_kind for file in _fullest(of_kind, lambda file: file.format)]


def _fullest(files: list[TraceFile], trait: Callable[[TraceFile], object]) -> list[TraceFile]:
    # By shard, so that copies add no weight.
    rows: defaultdict[object, dict[object, float]] = defaultdict(dict)
    for file in sorted(files, key=lambda file: file.path):
        estimate = file.estimated_rows if file.row_count is None else file.row_count
        shard = (file.kind, shard_number(file.path) or file.path.rpartition("/")[2].removesuffix(".gz"))
        rows[trait(file)][shard] = (estimate or 0) * ADVANTAGE[str(file.format)]
    fullest = max(rows, key=lambda value: sum(rows[value].values()), default=None)
    return [file for file in files if trait(file) == fullest]


def _twin(path: str) -> str:
    """The same shard, packed if this is unpacked and the other way round."""
    return path.removesuffix(".gz") if path.endswith(".gz") else f"{path}.gz"


def _with_statuses(files: list[TraceFile], gone: set[str]) -> list[TraceFile]:
    chosen = {file.path: file for file in _chosen(files)}
    formats = {file.kind: file.format for file in chosen.values()}
    year = next((file.year for file in chosen.values()), None)
    originals: dict[str | None, str] = {}

    def judged(file: TraceFile) -> TraceFile:
        if file.status == "failed":
            return file
        if file.year != year:
            return replace(file, status="ignored", note=f"it is of {file.year}, and this cell of {year}.")
        if file.path not in chosen:
            return replace(file, status="ignored", note=f"{file.kind} is taken from the {formats[file.kind]} files.")
        if (twin := chosen.get(_twin(file.path))) and (twin.row_count or 0) > (file.row_count or 0):
            return replace(file, status="duplicate", note=f"it is a shorter form of {twin.path}.")
        if file.row_count and (original := originals.setdefault(file.rows_hash, file.path)) != file.path:
            return replace(file, status="duplicate", note=f"it has the same rows as {original}.")
        return replace(file, status="read", note=None)

    # The shortest name is the likeliest original.
    in_turn = sorted(files, key=lambda file: (file.path in gone, len(file.path), file.path))
    return sorted(map(judged, in_turn), key=lambda file: file.path)
