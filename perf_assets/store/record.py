"""The record: immutable publications, each a folder with one Parquet file per table.

A folder is named `<asset>-<hash of partition>-<sequence>` and appears by one rename, so its tables and their
lineage arrive together and writers need no lock. The highest sequence of an asset and partition is the live one.
"""

import os
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from perf_assets.store.files import remove, staged, sweep_abandoned
from perf_assets.text import digest

if TYPE_CHECKING:
    import pyarrow as pa

# A query that began before a publication was replaced may still be reading it.
KEEP_REPLACED_S = 600


@dataclass(frozen=True)
class Record:
    folder: Path

    def live(self) -> set[str]:
        return set(self._newest().values())

    def find(self, asset: str, partition: str) -> str | None:
        """The live publication of an asset and partition."""
        return self._newest().get(_key(asset, partition))

    def file(self, publication_id: str, table_name: str) -> Path:
        return self.folder / publication_id / f"{table_name}.parquet"

    def add(self, asset: str, partition: str, tables: Mapping[str, "pa.Table"]) -> str:
        import pyarrow as pa
        import pyarrow.parquet as pq

        # Later than the one it replaces, even if that came from a host whose clock is ahead.
        replaced = self.find(asset, partition)
        sequence = time.time_ns() // 1000
        if replaced and sequence <= _sequence(replaced):
            # A random step, so that two writers who replace it at once choose different names.
            sequence = _sequence(replaced) + 1 + secrets.randbelow(1_000_000)
        publication_id = f"{_key(asset, partition)}-{sequence:014x}"
        with staged(self.folder / publication_id) as folder:
            folder.mkdir()
            for name, rows in tables.items():
                stamped = rows.append_column("publication_id", pa.repeat(publication_id, len(rows)))
                with (folder / f"{name}.parquet").open("wb") as file:
                    pq.write_table(stamped, file, compression="zstd")
        return publication_id

    def sweep(self) -> None:
        names = self._names()
        newest = self._newest()
        for name in names:
            successor = newest.get(name.rpartition("-")[0], name)
            if name < successor and time.time() - _sequence(successor) / 1e6 > KEEP_REPLACED_S:
                remove(self.folder / name)
        sweep_abandoned(self.folder)

    def _names(self) -> list[str]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []  # noqa: PTH208 - Path objects triple the cost
        return sorted(name for name in names if name.count("-") == 2 and not name.startswith("."))

    def _newest(self) -> dict[str, str]:
        return {name.rpartition("-")[0]: name for name in self._names()}


def _key(asset: str, partition: str) -> str:
    return f"{asset}-{digest(partition)}"


def _sequence(publication_id: str) -> int:
    return int(publication_id.rpartition("-")[2], 16)
