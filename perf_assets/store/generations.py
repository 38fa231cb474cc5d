"""`metrics.duckdb`: a link to the newest DuckDB file of the tables, so that no reader's lock can stop a writer.

A link rather than a rename, because DuckDB keeps its log beside the link's target: a user who writes to one
generation cannot break the next.
"""

import fcntl
import glob
import logging
import time
import zlib
from contextlib import suppress
from pathlib import Path

import duckdb

from perf_assets.store.checksums import checksum, matches
from perf_assets.store.duck import connect
from perf_assets.store.files import commit, drafted, locked, remove, staged, sweep_abandoned
from perf_assets.store.index import Index, Snapshot
from perf_assets.store.layout import Layout
from perf_assets.text import sql_literal, sql_name

log = logging.getLogger(__name__)

KEPT_GENERATIONS = 2
# A table with more is a view of its Parquet files, so that a write does not copy all that was ever stored.
MOST_COPIED_ROWS = 100_000
# DuckDB 1.x cannot open the format that 2.0 writes by default.
STORAGE_VERSION = "v1.0.0"


def refresh(layout: Layout, index: Index) -> None:
    """Makes the link show the record as it is now. Does nothing if it already does."""
    link, folder = layout.database, layout.generations
    # The lock only saves work. Where it does not cross hosts, a slow builder may swap in an older state
    # last, and then sees so here and builds again.
    with locked(layout.lock("publisher")):
        index.record.sweep()
        index.compact()
        while True:
            _replace_copied_link(layout)
            # Before the check, since a sweep may take the generation that another host has just linked.
            _sweep(folder, current=link.resolve().name)
            if _shows(link, snapshot := index.snapshot()):
                break
            generation = _build(layout, snapshot)
            with staged(link) as new_link:
                new_link.symlink_to(generation.relative_to(link.parent))


def _build(layout: Layout, snapshot: Snapshot) -> Path:
    with drafted(layout.generations) as draft:
        _write_tables(draft, layout, snapshot)
        name = f"{time.time_ns()}-{_header_checksum(draft)}-{checksum(draft)}-{snapshot.version}.duckdb"
        return commit(draft, layout.generations / name)


def _write_tables(database: Path, layout: Layout, snapshot: Snapshot) -> None:
    def in_data_folder(file: Path) -> str:
        return f"data_folder() || {sql_literal(glob.escape(str(file.relative_to(layout.root))))}"

    with connect(database, storage_compatibility_version=STORAGE_VERSION) as connection:
        connection.begin()
        connection.execute(f"CREATE MACRO data_folder() AS {_data_folder(layout.root)}")
        for table, files in snapshot.tables.items():
            kind, rows = "TABLE", files.select()
            has_files = files.merged or files.published
            if has_files and connection.execute(f"SELECT count(*) FROM ({rows})").fetchall()[0][0] > MOST_COPIED_ROWS:
                kind, rows = "VIEW", files.select(in_data_folder)
            comments = files.declaration.comments(kind) if files.declaration else ""
            connection.execute(f"CREATE {kind} {sql_name(table)} AS {rows}; {comments}")
        # Closing would checkpoint too, but would keep quiet about a full disk.
        connection.execute("COMMIT; CHECKPOINT")


def _data_folder(root: Path) -> str:
    """SQL for the folder's path as a glob, which stays right when the folder is moved.

    A view cannot ask for its database's path, but DuckDB names the temporary directory after it. Where the file is
    attached to another database, the path is the one at which it was built.
    """
    beside_database = r"^(|.*/)(generations/[-0-9a-f]+|metrics)\.duckdb\.tmp$"
    opened_at = rf"regexp_extract(current_setting('temp_directory'), '{beside_database}', 1)"
    is_opened = f"regexp_matches(current_setting('temp_directory'), '{beside_database}')"
    folder = f"CASE WHEN {is_opened} THEN {opened_at} ELSE {sql_literal(f'{root.absolute()}/')} END"
    return rf"regexp_replace({folder}, '[*?[]', '[\0]', 'g')"


def _shows(link: Path, snapshot: Snapshot) -> bool:
    if not link.is_symlink():
        return False
    *_, expected, version = link.readlink().stem.split("-")
    return version == snapshot.version and matches(link, expected)


def _replace_copied_link(layout: Layout) -> None:
    """CI caches and some other tools turn a link into a copy of its file."""
    link = layout.database
    if link.is_file() and not link.is_symlink():
        originals = " ".join(generation.name for generation in layout.generations.glob("[0-9]*.duckdb"))
        if _written_to(link, originals):
            _set_aside(link, layout.generations)
        else:
            remove(link)


def _sweep(folder: Path, current: str) -> None:
    for age, generation in enumerate(sorted(folder.glob("[0-9]*.duckdb"), reverse=True)):
        with suppress(FileNotFoundError):
            if generation.name == current or _held_for_writing(generation):
                continue
            if _written_to(generation, generation.name):
                _set_aside(generation, folder)
            elif age >= KEPT_GENERATIONS:
                remove(generation)
    sweep_abandoned(folder)


def _written_to(database: Path, names: str) -> bool:
    """Whether it has a log, or opens with a header other than those in the `names` of generations."""
    if Path(f"{database}.wal").exists():
        return True
    if _header_checksum(database) in names:
        return False
    try:
        connect().execute(f"ATTACH {sql_literal(database)} AS theirs (TYPE duckdb, READ_ONLY)").close()
    except duckdb.Error:
        return _held_for_writing(database)
    return True


def _header_checksum(database: Path) -> str:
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
    folder.mkdir(exist_ok=True)
    kept = folder / f"kept-{time.time_ns()}.duckdb"
    database.rename(kept)
    with suppress(FileNotFoundError):
        Path(f"{database}.wal").rename(f"{kept}.wal")
    log.warning("Someone wrote to metrics.duckdb, which every run replaces. Their version is kept as %s.", kept)
