"""`metrics.duckdb`: a link to the newest copy of the index, so that no reader's lock can stop a writer.

A link rather than a rename, because DuckDB keeps its log beside the link's target: a user who writes to one
generation cannot break the next.
"""

import fcntl
import logging
import shutil
import time
import zlib
from contextlib import suppress
from pathlib import Path

from perf_assets.store.files import locked, remove, staged, sweep_abandoned
from perf_assets.store.index import Index

log = logging.getLogger(__name__)

KEPT_GENERATIONS = 3


def refresh(link: Path, index: Index) -> None:
    """Makes `link` show the record as it is now. Does nothing if it already does."""
    folder = link.parent / "generations"
    # The lock only saves work. Where it does not cross hosts, a slow builder may swap in an older state
    # last, and then sees so here and builds again.
    with locked(link.parent / "locks" / "publisher"):
        while True:
            # Before the check, since a sweep may take the generation that another host has just linked.
            _sweep(folder, current=link.resolve().name)
            if _shows(link, version := index.version(live := index.record.live())):
                break
            with index.updated(live) as database:
                generation = folder / f"{time.time_ns()}-{_checksum(database)}-{version}.duckdb"
                with staged(generation) as copy:
                    shutil.copyfile(database, copy)
            # Some tools turn a link into a file when they copy a folder.
            if link.exists() and not link.is_symlink():
                _set_aside(link, folder)
            with staged(link) as new_link:
                new_link.symlink_to(generation.relative_to(link.parent))
        index.record.sweep()


def _shows(link: Path, version: str) -> bool:
    return link.is_symlink() and link.exists() and link.readlink().stem.endswith(version)


def _sweep(folder: Path, current: str) -> None:
    for age, generation in enumerate(sorted(folder.glob("[0-9]*.duckdb"), reverse=True)):
        with suppress(FileNotFoundError):
            if generation.name == current or _held_for_writing(generation):
                continue
            if _written_to(generation):
                _set_aside(generation, folder)
            elif age >= KEPT_GENERATIONS:
                remove(generation)
    sweep_abandoned(folder)


def _written_to(generation: Path) -> bool:
    return Path(f"{generation}.wal").exists() or _checksum(generation) not in generation.name


def _checksum(database: Path) -> str:
    """Of the three header blocks, which every checkpoint changes. Unlike a date, they survive a copy."""
    with database.open("rb") as file:
        return f"{zlib.crc32(file.read(3 * 4096)):08x}"


def _held_for_writing(generation: Path) -> bool:
    with generation.open("rb") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return True
    return False


def _set_aside(database: Path, folder: Path) -> None:
    kept = folder / f"kept-{time.time_ns()}.duckdb"
    database.rename(kept)
    with suppress(FileNotFoundError):
        Path(f"{database}.wal").rename(f"{kept}.wal")
    log.warning("Someone wrote to metrics.duckdb, which every run replaces. Their version is kept as %s.", kept)
