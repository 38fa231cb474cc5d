"""The tables as they stand: a private DuckDB file of the record, plus whatever was published since.

Opening ten thousand Parquet files takes seconds, so both queries and the next build start from the index. It is
never changed in place, users never hold it, and deleting it loses nothing.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import duckdb

from perf_assets.store.duck import connect, read_parquet
from perf_assets.store.files import remove, staged, sweep_abandoned
from perf_assets.store.lineage import LINEAGE
from perf_assets.store.record import Record
from perf_assets.store.tables import Table
from perf_assets.text import digest, sql_literal

# DuckDB 1.x cannot open the format that 2.0 writes by default.
STORAGE_VERSION = "v1.0.0"


@dataclass(frozen=True)
class Index:
    folder: Path
    record: Record
    tables: Sequence[Table]

    @cached_property
    def _ddl(self) -> str:
        return "".join(table.ddl() for table in self.tables)

    @property
    def path(self) -> Path:
        """Named for the declarations, so that a release with other columns builds its own from the record."""
        return self.folder / f"{digest(self._ddl)}.duckdb"

    def version(self, live: set[str]) -> str:
        return digest(" ".join([self.path.name, *sorted(live)]))

    def connect(self) -> duckdb.DuckDBPyConnection:
        """A private database with a view for each table."""
        connection = connect()
        if self.path.exists():
            connection.execute(f"ATTACH {sql_literal(self.path)} AS indexed (READ_ONLY)")
        else:
            connection.execute("ATTACH ':memory:' AS indexed; USE indexed")
            connection.execute(self._ddl + "USE memory")
        indexed, live = _publications(connection, "indexed"), self.record.live()
        added = dict(self._additions(live - indexed))
        for table in self.tables:
            rows = f"FROM indexed.{table.name} WHERE NOT {_among(indexed - live)}"
            if table in added:
                rows += f" UNION ALL BY NAME FROM {added[table]}"
            connection.execute(f"CREATE VIEW {table.name} AS {rows}")
        return connection

    @contextmanager
    def updated(self, live: set[str]) -> Iterator[Path]:
        """A database of exactly these publications, which becomes the index when the block ends."""
        with staged(self.path) as draft:
            is_new = not self.path.exists()
            if not is_new:
                shutil.copyfile(self.path, draft)
            with connect(draft, storage_compatibility_version=STORAGE_VERSION) as connection:
                connection.begin()
                if is_new:
                    connection.execute(self._ddl)
                indexed = _publications(connection, "main")
                if gone := indexed - live:
                    for table in self.tables:
                        connection.execute(f"DELETE FROM {table.name} WHERE {_among(gone)}")
                for table, rows in self._additions(live - indexed):
                    connection.execute(f"INSERT INTO {table.name} BY NAME FROM {rows}")
                # Closing would checkpoint too, but would keep quiet about a full disk.
                connection.execute("COMMIT; CHECKPOINT")
            yield draft
        for outdated in set(self.folder.glob("*.duckdb")) - {self.path}:
            remove(outdated)
        sweep_abandoned(self.folder)

    def _additions(self, publications: set[str]) -> Iterator[tuple[Table, str]]:
        files: dict[str, list[Path]] = {}
        for publication_id in sorted(publications):
            for file in (self.record.folder / publication_id).iterdir():
                files.setdefault(file.name, []).append(file)
        for table in self.tables:
            if found := files.get(f"{table.name}.parquet"):
                yield table, read_parquet(found)


def _publications(connection: duckdb.DuckDBPyConnection, schema: str) -> set[str]:
    return {
        row[0] for row in connection.execute(f"SELECT DISTINCT publication_id FROM {schema}.{LINEAGE.name}").fetchall()
    }


def _among(publications: set[str]) -> str:
    return f"(publication_id IN ({', '.join(map(sql_literal, publications))}))" if publications else "false"
