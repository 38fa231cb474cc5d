"""A data folder: the one way to write its tables, and to read them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.store import generations
from perf_assets.store.duck import connect, dictionaries, read_parquet
from perf_assets.store.files import write_atomically
from perf_assets.store.index import Index
from perf_assets.store.layout import Layout
from perf_assets.store.lineage import LINEAGE, Provenance
from perf_assets.store.record import Record
from perf_assets.store.tables import Rows, Table
from perf_assets.text import digest

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Published:
    publication_id: str
    tables: Mapping[Table, "pa.Table"]

    @property
    def data_version(self) -> str:
        """Equal for equal rows, whoever wrote them and when."""
        with connect() as connection:
            hashes = [
                connection.from_arrow(rows).aggregate("sum(hash(*COLUMNS(*)))").fetchall()
                for rows in self.tables.values()
            ]
        return digest(repr(hashes))


class Store:
    def __init__(self, root: Path, tables: Sequence[Table]) -> None:
        self.root = root
        self.layout = Layout(root)
        self.database = self.layout.database
        self.machine_lock = self.layout.lock("machine")
        """Shared by all work on this folder, and taken exclusively by a benchmark."""
        self.declared = tables
        self._declared = {table.name: table for table in tables}
        self._record = Record(self.layout.record)
        self._index = Index(self.layout.index, self._record, tables)
        self._check_format()

    def _check_format(self) -> None:
        if self.root.exists() and not self.root.is_dir():
            raise BadInputError(f"{self.root} is a file, not a data folder. Set PERF_ASSETS_DATA to a folder.")
        if self.layout.format.exists() and (found := self.layout.format.read_text().strip()) != str(FORMAT_VERSION):
            raise BadInputError(
                f"{self.root} holds data of format {found[:20]!r}, and this perf-assets reads format {FORMAT_VERSION}. "
                "Upgrade perf-assets, or set PERF_ASSETS_DATA to another folder. Nothing was changed."
            )

    def create(self) -> None:
        if not self.layout.format.exists():
            write_atomically(self.layout.format, f"{FORMAT_VERSION}\n")

    def publish(self, provenance: Provenance, tables: Mapping[Table, Rows]) -> Published:
        """Adds rows and their lineage to the record, all or nothing. `connect` sees them at once."""
        if not re.fullmatch(r"\w[\w.-]{0,150}", provenance.asset):
            raise BadInputError(f"{provenance.asset!r} cannot name an asset. Use letters, digits, _ and -.")
        for table in tables:
            if self._declared.get(table.name.lower(), table) != table:
                raise BadInputError(f"{table.name} is a built-in table. Choose another name.")
        self.create()
        conformed = {table: table.conform(rows) for table, rows in tables.items()}
        files = {table.name: rows for table, rows in conformed.items()}
        files[LINEAGE.name] = LINEAGE.conform(provenance.rows(list(files)))
        return Published(self._record.add(provenance.asset, provenance.partition, files), conformed)

    def remove(self, asset: str, partition: str = "") -> bool:
        """Deletes what the asset published for the partition, for good. False if there was nothing."""
        return self._record.remove(asset, partition)

    def is_current(self, provenance: Provenance) -> bool:
        """Whether the asset's live publication is whole, and came from the same inputs, settings and code."""
        if not (publication_id := self._record.find(provenance.asset, provenance.partition)):
            return False
        files, is_whole = self._record.files(publication_id)
        if not is_whole:
            return False
        with connect() as connection:
            return provenance.matches(dictionaries(connection.execute(f"FROM {read_parquet([files[LINEAGE.name]])}")))

    def table_versions(self, names: Iterable[str]) -> dict[str, str]:
        """For each of these tables that was written, a hash of the writes that make it up, to give as `inputs`."""
        query = (
            "SELECT table_name, left(sha256(string_agg(publication_id ORDER BY publication_id)), 16) AS version "
            "FROM (SELECT DISTINCT table_name, publication_id FROM lineage) GROUP BY ALL ORDER BY ALL"
        )
        wanted = set(names)
        return {row["table_name"]: row["version"] for row in self.query(query) if row["table_name"] in wanted}

    def publication(self, asset: str, partition: str = "") -> str | None:
        """The id of what the asset last published for the partition. Opens no file."""
        return self._record.find(asset, partition)

    def publications(self) -> set[str]:
        return self._record.live()

    def refresh(self) -> None:
        """Brings `metrics.duckdb` up to the record."""
        self.create()
        try:
            generations.refresh(self.layout, self._index)
        except duckdb.Error as error:
            raise RunFailedError(f"{self.database} could not be rebuilt; the results are kept. {error}") from None

    def connect(self, query: str = "") -> duckdb.DuckDBPyConnection:
        """Every table as of now, in a private database that no other reader or writer can lock.

        Opening all takes a tenth of a second. Where `query` names tables, only those are opened.
        """
        snapshot = self._index.snapshot()
        return snapshot.connect([name for name in snapshot.tables if name.lower() in query.lower()])

    def query(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[dict[str, Any]]:
        """A small result as dictionaries. For more, or for several queries on one state, use `connect`."""
        with self.connect(sql) as connection:
            return dictionaries(connection.execute(sql, parameters))
