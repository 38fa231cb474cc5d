"""A data folder: the one way to write its tables, and to read them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.store import generations
from perf_assets.store.duck import dictionaries
from perf_assets.store.files import write_atomically
from perf_assets.store.index import Index
from perf_assets.store.lineage import LINEAGE, Provenance
from perf_assets.store.record import Record
from perf_assets.store.tables import Rows, Table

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
        import pyarrow as pa
        import pyarrow.csv

        text = pa.BufferOutputStream()
        for rows in self.tables.values():
            pyarrow.csv.write_csv(rows, text)
        return hashlib.sha256(text.getvalue()).hexdigest()[:16]


class Store:
    def __init__(self, root: Path, tables: Sequence[Table]) -> None:
        self.root = root
        self.database = root / "metrics.duckdb"
        self.machine_lock = root / "locks" / "machine"
        """Shared by all work on this folder, and taken exclusively by a benchmark."""
        self._format_file = root / "FORMAT"
        self._record = Record(root / "record")
        self._index = Index(root / "index", self._record, tables)
        self._check_format()

    def _check_format(self) -> None:
        if self.root.exists() and not self.root.is_dir():
            raise BadInputError(f"{self.root} is a file, not a data folder. Set PERF_ASSETS_DATA to a folder.")
        if self._format_file.exists() and (found := self._format_file.read_text().strip()) != str(FORMAT_VERSION):
            raise BadInputError(
                f"{self.root} holds data of format {found[:20]!r}, and this perf-assets reads format {FORMAT_VERSION}. "
                "Upgrade perf-assets, or set PERF_ASSETS_DATA to another folder. Nothing was changed."
            )

    def create(self) -> None:
        if not self._format_file.exists():
            write_atomically(self._format_file, f"{FORMAT_VERSION}\n")

    def publish(self, provenance: Provenance, tables: Mapping[Table, Rows]) -> Published:
        """Adds rows and their lineage to the record, all or nothing. `connect` sees them at once."""
        self.create()
        conformed = {table: table.conform(rows) for table, rows in tables.items()}
        files = {table.name: rows for table, rows in conformed.items()}
        files[LINEAGE.name] = LINEAGE.conform(provenance.rows(list(files)))
        return Published(self._record.add(provenance.asset, provenance.partition, files), conformed)

    def publication(self, asset: str, partition: str = "") -> str | None:
        """The id of what the asset last published for the partition. Opens no file."""
        return self._record.find(asset, partition)

    def publications(self) -> set[str]:
        return self._record.live()

    def refresh(self) -> None:
        """Brings `metrics.duckdb` up to the record."""
        self.create()
        try:
            generations.refresh(self.database, self._index)
        except duckdb.Error as error:
            raise RunFailedError(f"{self.database} could not be rebuilt; the results are kept. {error}") from None

    def connect(self) -> duckdb.DuckDBPyConnection:
        """Every table as of now, in a private database that no other reader or writer can lock."""
        return self._index.connect()

    def query(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[dict[str, Any]]:
        """A small result as dictionaries. For more, or for several queries on one state, use `connect`."""
        with self.connect() as connection:
            return dictionaries(connection.execute(sql, parameters))
