"""Which Parquet files hold each table now.

Opening ten thousand small files takes seconds, so older publications are merged into segments. A segment is an
immutable folder in `index/`. It is used only while it is whole and all its publications are live, and deleting it
loses nothing.
"""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import duckdb

from perf_assets.store.checksums import checksum, matches
from perf_assets.store.duck import connect, file_literal
from perf_assets.store.files import commit, drafted, remove_atomically, sweep_abandoned
from perf_assets.store.record import Record, sequence
from perf_assets.store.tables import Table
from perf_assets.text import digest, sql_literal, sql_name

# The newest are left alone, since they are the ones that get replaced.
UNMERGED_PUBLICATIONS = 12
SEGMENT_PUBLICATIONS = range(24, 500)
# A file of this size is quick to read where it is, and a copy would double the folder.
LARGE_FILE_BYTES = 64 * 1024
CONTENTS = "contents.json"


@dataclass
class TableFiles:
    """The files of one table. One that has no declaration takes its columns from them."""

    declaration: Table | None = None
    merged: list[Path] = field(default_factory=list)
    """These have the declared columns, so that only the first is opened until rows are wanted."""
    published: list[Path] = field(default_factory=list)

    def select(self, path_sql: Callable[[Path], str] = file_literal) -> str:
        parts = [self.declaration.no_rows] if self.declaration else []
        for files, by_name in ((self.merged, False), (self.published, True)):
            if files:
                options = f"union_by_name = {by_name}, hive_partitioning = false"
                parts.append(f"FROM read_parquet([{', '.join(map(path_sql, files))}], {options})")
        columns = self.declaration.column_list if self.declaration else "*"
        return f"SELECT {columns} FROM ({' UNION ALL BY NAME '.join(parts)})"


@dataclass(frozen=True)
class Snapshot:
    tables: dict[str, TableFiles]
    version: str
    mergeable: list[str]
    """Whole publications of declared tables that are in no segment, oldest first."""
    outdated: list[Path]
    """What the index holds that no query reads any more."""

    def connect(self, names: Collection[str] = ()) -> duckdb.DuckDBPyConnection:
        """A private database with a view for each of these tables, by default for all."""
        connection = connect()
        views = (f"CREATE VIEW {sql_name(name)} AS {self.tables[name].select()};" for name in names or self.tables)
        connection.execute("".join(views))
        return connection


@dataclass(frozen=True)
class Index:
    folder: Path
    record: Record
    tables: Sequence[Table]

    @cached_property
    def _schema_version(self) -> str:
        """Begins the name of each segment, so that a release with other columns merges its own."""
        return digest("".join(table.name + table.no_rows for table in self.tables))

    def snapshot(self) -> Snapshot:
        declared = {table.name for table in self.tables}
        tables = defaultdict(TableFiles, {table.name: TableFiles(table) for table in self.tables})
        segments = sorted(self.folder.glob("[!.]*"))
        unmerged = self.record.live()
        replaced = set(self.record.names()) - unmerged
        mergeable, outdated = [], []
        for segment in segments:
            publications, files = self._read_segment(segment)
            if publications and publications <= unmerged:
                unmerged -= publications
                for file in files:
                    tables[file.stem].merged.append(file)
            elif not publications & replaced:  # Else it goes when the replaced publication does.
                outdated.append(segment)
        for publication_id in sorted(unmerged, key=lambda name: (sequence(name), name)):
            by_table, is_whole = self.record.files(publication_id)
            for name, file in by_table.items():
                tables[name].published.append(file)
            if is_whole and declared.issuperset(by_table):
                mergeable.append(publication_id)
        paths = (str(file) for files in tables.values() for file in (*files.merged, *files.published))
        version = digest(" ".join([str(self.folder), self._schema_version, *paths]))
        return Snapshot(dict(tables), version, mergeable, outdated)

    def compact(self) -> None:
        snapshot = self.snapshot()
        for outdated in snapshot.outdated:
            remove_atomically(outdated)
        sweep_abandoned(self.folder)
        waiting = snapshot.mergeable[:-UNMERGED_PUBLICATIONS]
        while len(waiting) >= SEGMENT_PUBLICATIONS.start:
            self._write_segment(waiting[: SEGMENT_PUBLICATIONS.stop])
            waiting = waiting[SEGMENT_PUBLICATIONS.stop :]

    def _read_segment(self, segment: Path) -> tuple[set[str], list[Path]]:
        """Its publications and files; none if it is damaged, or of another release."""
        schema_version, _, expected = segment.name.partition("-")
        if schema_version != self._schema_version or not matches(segment / CONTENTS, expected.partition("-")[0]):
            return set(), []
        contents = json.loads((segment / CONTENTS).read_bytes())
        files = {segment / name: digest for name, digest in contents["merged"].items()}
        files |= {self.record.folder / name: digest for name, digest in contents["in_record"].items()}
        if not all(matches(file, digest) for file, digest in files.items()):
            return set(), []
        return set(contents["publications"]), list(files)

    def _write_segment(self, publications: list[str]) -> None:
        merged = {}
        in_record: dict[str, str] = {}
        with drafted(self.folder) as draft, connect() as connection:
            draft.mkdir()
            for table, files in self._by_table(publications):
                large = {file for file in files if _can_stay_in_record(file, table)}
                in_record |= {str(file.relative_to(self.record.folder)): checksum(file) for file in sorted(large)}
                if small := [file for file in files if file not in large]:
                    target = draft / f"{table.name}.parquet"
                    rows = TableFiles(table, published=small).select()
                    connection.execute(f"COPY ({rows}) TO {sql_literal(target)} (COMPRESSION zstd)")
                    merged[target.name] = checksum(target)
            contents = {"publications": publications, "merged": merged, "in_record": in_record}
            (draft / CONTENTS).write_text(json.dumps(contents))
            name = f"{self._schema_version}-{checksum(draft / CONTENTS)}-{time.time_ns()}"
            commit(draft, self.folder / name)

    def _by_table(self, publications: list[str]) -> Iterator[tuple[Table, list[Path]]]:
        found = [self.record.files(publication_id)[0] for publication_id in publications]
        for table in self.tables:
            yield table, [files[table.name] for files in found if table.name in files]


def _can_stay_in_record(file: Path, table: Table) -> bool:
    import pyarrow.parquet as pq

    declared = [column.name for column in table.stored_columns]
    return file.stat().st_size >= LARGE_FILE_BYTES and pq.read_schema(file).names == declared
