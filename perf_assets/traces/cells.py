"""Brings a cell up to its files: reads what is new, and publishes `trace_files`."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from perf_assets.errors import BadInputError
from perf_assets.store import Provenance, Store
from perf_assets.store.files import remove
from perf_assets.text import counted
from perf_assets.traces.claims import in_doubt, judged
from perf_assets.traces.disk import check_room
from perf_assets.traces.engine import Engine, run_all
from perf_assets.traces.files import CellFolder, TraceFile, published_files, working_on
from perf_assets.traces.kinds import PARSER_VERSION
from perf_assets.traces.naming import check_cell, named_paths
from perf_assets.traces.parsed.files import describe
from perf_assets.traces.sources import Changes, Sources
from perf_assets.traces.tables import TRACE_FILES

log = logging.getLogger(__name__)

SAMPLES_PER_TABLE = 2


def cells_to_read(store: Store, sources: Sources, cell: str | None) -> list[str]:
    """The cells that have files among `sources`, or had; or only `cell`, which without paths may be any known one."""
    known = published_files(store)
    names = {*sources.cells, *(name for name, files in known.items() if any(map(sources.covers, files)))}
    if cell is not None:
        names = {cell} & (names if sources.paths else {*names, *known})
    if not names:
        raise BadInputError(
            f"There are no trace shards{f' of cell {cell}' if cell else ''} in {sources.place}. "
            "`perf-assets download` fetches some."
        )
    return sorted(map(check_cell, names))


def read_cell(
    store: Store, source: Provenance, sources: Sources, engine: Engine, *, wait_for_copies: bool = False
) -> list[TraceFile]:
    """Reads the new and changed files of the cell that is `source`'s partition, and publishes `trace_files`."""
    cell = source.partition
    with working_on(store, cell) as folder:
        known = published_files(store, cell)[cell]
        earlier = {file.path: file for file in known}
        files = pending(folder, sources, known).files
        if wait_for_copies:
            copying = {path for path, found in sources.found.items() if not found.settled}
            files = [file for file in files if file.path not in copying]
            files += [file for file in known if file.path in copying]
        if not files:
            raise _no_shards(cell, known, sources)

        if unread := [file for file in files if file.status is None]:
            log.info("Cell %s: reading %s.", cell, counted(len(unread), "file"))
            check_room(folder.parsed, max(_estimated_rows(folder, unread) - _rows_on_disk(folder, files), 0))
            files = judged(_read(folder, engine, files, in_doubt(files), earlier))
            files = _read(folder, engine, files, files, earlier)
        files = judged(files)
        if all(file.status == "ignored" for file in files):
            raise BadInputError(f"There are no trace shards of cell {cell}. {files[0].path}: {files[0].note}")

        if files != known:
            paths = {file.path for file in files}
            if dropped := [file.path for file in known if file.status == "read" and file.path not in paths]:
                log.info("Cell %s no longer has %s.", cell, named_paths(dropped))
            inputs = {file.path: file.content_hash or "not read" for file in files}
            source = replace(source, inputs=inputs, code_version=PARSER_VERSION)
            store.publish(source, {TRACE_FILES: [vars(file) for file in files]})
        in_use = {folder.parsed_file(file).stem for file in files}
        for leftover in folder.parsed.glob("*"):
            if leftover.stem not in in_use:
                remove(leftover)
    return files


def pending(folder: CellFolder, sources: Sources, known: Sequence[TraceFile]) -> Changes:
    """The changes to a cell's sources, and the files that are worth another try though they look the same."""
    parsed = {path.stem for path in folder.parsed.glob("*")}

    def needs_reading(file: TraceFile) -> bool:
        # What kept a file from being opened may have passed, and parsed rows that someone deleted are made again.
        has_lost_rows = file.status == "read" and folder.parsed_file(file).stem not in parsed
        return not file.missing and (file.could_not_be_opened or has_lost_rows)

    files = sources.changes(folder.cell, known).files
    return Changes(known, [replace(file, status=None) if needs_reading(file) else file for file in files])


def _read(
    folder: CellFolder,
    engine: Engine,
    files: list[TraceFile],
    chosen: Sequence[TraceFile],
    earlier: dict[str, TraceFile],
) -> list[TraceFile]:
    """`files`, with those of `chosen` that were still unread now read."""
    unread = sorted((file for file in chosen if file.status is None), key=lambda file: -(file.size_bytes or 0))
    if not unread:
        return files
    from perf_assets.traces.reading.shards import read_shard

    done = {}
    for file in run_all(engine, "Reading", partial(read_shard, folder), unread):
        before = earlier.get(file.path)
        if before and before.status == "read" and file.status != "read":
            # A file that was cut or closed since it was read is as good as missing: its rows stay.
            found = {"stamp": file.stamp, "parser_version": file.parser_version}
            file = replace(before, error=file.error or file.note, missing=False, **found)  # type: ignore[arg-type]
        done[file.path] = file
    return [done.get(file.path, file) for file in files]


def _rows_on_disk(folder: CellFolder, files: Sequence[TraceFile]) -> int:
    """The rows that a stopped run has parsed already, which need no further room."""
    counted_already = {folder.parsed_file(file) for file in files}
    parsed = map(describe, set(folder.parsed.glob("*.rows")) - counted_already)
    return sum(file.rows for file in parsed if file and file.is_current)


def _estimated_rows(folder: CellFolder, files: Sequence[TraceFile]) -> int:
    """The rows in `files`, from their sizes and a look at the largest few of each table and format."""
    from perf_assets.traces.reading.shards import inspect_shard

    alike = defaultdict(list)
    for file in files:
        alike[file.kind, file.format].append(file)
    rows = 0.0
    for group in alike.values():
        largest = sorted(group, key=lambda file: -(file.size_bytes or 0))[:SAMPLES_PER_TABLE]
        samples = [inspect_shard(folder, file) for file in largest]
        rows_per_byte = max((sample.estimated_rows or 0) / (sample.size_bytes or 1) for sample in samples)
        rows += rows_per_byte * sum(file.size_bytes or 0 for file in group)
    return round(rows)


def _no_shards(cell: str, known: Sequence[TraceFile], sources: Sources) -> BadInputError:
    if known:
        return BadInputError(
            f"No file of cell {cell} is left. To delete the cell, use `perf-assets forget cell` or the job forget_cell."
        )
    others = f", only of {', '.join(sorted(sources.cells))}" if sources.cells else ""
    return BadInputError(f"There are no trace shards of cell {cell} in {sources.place}{others}.")
