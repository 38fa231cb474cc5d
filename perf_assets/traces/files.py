"""A cell's files as they were last published, and where they and their parsed rows lie."""

import fcntl
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from perf_assets.inbox import Found
from perf_assets.store import Store
from perf_assets.store.files import locked
from perf_assets.store.layout import Layout
from perf_assets.text import digest, file_stem
from perf_assets.traces.buckets import StoredObject
from perf_assets.traces.naming import named_paths, shard_name

CANNOT_BE_OPENED = "it cannot be opened"


@dataclass(frozen=True)
class TraceFile:
    """A row of `trace_files`."""

    cell: str
    path: str
    kind: str | None = None
    content_hash: str | None = None
    row_count: int | None = None
    status: Literal["read", "duplicate", "ignored", "failed"] | None = None
    error: str | None = None
    note: str | None = None
    format: str | None = None
    year: int | None = None
    estimated_rows: int | None = None
    rows_hash: str | None = None
    size_bytes: int | None = None
    stamp: str | None = None
    missing: bool | None = False
    shard_count: int | None = None
    absent_columns: str | None = None
    parser_version: str | None = None

    @property
    def shard(self) -> tuple[str | None, tuple[int, ...]]:
        """The table and number that the file claims."""
        return self.kind, shard_name(self.path).number

    @property
    def could_not_be_opened(self) -> bool:
        return (self.error or "").startswith(CANNOT_BE_OPENED)


@dataclass(frozen=True)
class CellFolder:
    data: Path
    cell: str

    @property
    def parsed(self) -> Path:
        return Layout(self.data).parsed / file_stem(self.cell)

    @property
    def lock(self) -> Path:
        return Layout(self.data).lock(f"cell-{file_stem(self.cell)}")

    @property
    def is_in_use(self) -> bool:
        """Whether some process is reading or counting the cell just now."""
        try:
            with self.lock.open() as handle:
                fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def parsed_file(self, shard: TraceFile) -> Path:
        return self.parsed / f"{shard.kind}-{shard.content_hash}.rows"

    def source(self, stored_path: str) -> Path:
        return self.data / stored_path


@contextmanager
def working_on(store: Store, cell: str) -> Iterator[CellFolder]:
    folder = CellFolder(store.root.resolve(), cell)
    with locked(folder.lock, waiting=f"Waiting for another run on cell {cell}."):
        yield folder


def stored_path(data: Path, path: str) -> str:
    """Relative inside the data folder, so that the folder can move. Bytes that are not UTF-8 are escaped."""
    return os.fsencode(path.removeprefix(f"{data}{os.sep}")).decode(errors="backslashreplace")


def stamp_of(status: os.stat_result | Found) -> str:
    if isinstance(status, Found):
        return f"{status.size} {status.modified_ns} {status.changed_ns}"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def object_stamp(stored: StoredObject) -> str:
    return f"{stored.size} {stored.etag}"


def stamped_object(name: str, stamp: str) -> StoredObject:
    size, _, etag = stamp.partition(" ")
    return StoredObject(name, int(size), etag)


def published_files(store: Store, cell: str | None = None) -> defaultdict[str, list[TraceFile]]:
    """By cell."""
    files = defaultdict(list)
    query = "SELECT * EXCLUDE publication_id FROM trace_files WHERE cell = coalesce(?, cell) ORDER BY cell, path"
    for row in store.query(query, [cell]):
        files[row["cell"]].append(TraceFile(**row))
    return files


def files_hash(files: Iterable[TraceFile]) -> str:
    """Changes with anything that a figure or its lineage shows, and not with a file's dates."""
    facts = (
        (file.path, file.content_hash, file.status, file.rows_hash, file.shard_count, file.absent_columns)
        for file in files
        if file.status != "ignored"
    )
    return digest(repr(sorted(facts)))


def remarks(files: Sequence[TraceFile]) -> list[str]:
    """A sentence on each file that failed, and on those that are missing or do not count."""
    holders = {file.shard: file.path for file in files if file.status == "read"}
    lines = []
    for file in files:
        if file.error and file.status == "read":
            lines.append(f"{file.path}: {file.error} Its earlier rows still count.")
        elif file.error:
            holder = f" The shard is read from {holders[file.shard]}." if file.shard in holders else ""
            lines.append(f"{file.path}: {file.error}{holder}")
    if missing := [file.path for file in files if file.missing and file.status == "read"]:
        lines.append(
            f"Missing: {named_paths(missing)}. Their rows are kept and still count. "
            "To drop them, use --prune (`prune` in the Launchpad) or `perf-assets forget cell`."
        )
    noted = defaultdict(list)
    for file in files:
        if file.note:
            noted[file.status, file.note].append(file.path)
    return lines + [f"{named_paths(alike)}: {status}: {note}" for (status, note), alike in noted.items()]
