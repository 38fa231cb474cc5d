"""The record: immutable publications, each a folder with one Parquet file per table.

A folder is named `<asset>-<hash of partition>-<sequence>` and appears by one rename, so its tables and their
lineage arrive together and writers need no lock. The highest sequence of an asset and partition is the live one.
"""

import logging
import os
import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from perf_assets.store.checksums import check_parquet_files, write_checksums
from perf_assets.store.files import remove_atomically, staged, sweep_abandoned
from perf_assets.store.lineage import LINEAGE
from perf_assets.text import digest

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger(__name__)

# A query that began before a publication was replaced may still be reading it.
KEEP_REPLACED_S = 600
PUBLICATION_NAME = re.compile(r"[^.].*-[0-9a-f]{16}-[0-9a-f]{14}")


@dataclass(frozen=True)
class Record:
    folder: Path

    def names(self) -> list[str]:
        """Every publication, replaced ones included."""
        names = os.listdir(self.folder) if self.folder.is_dir() else []  # noqa: PTH208 - Path objects triple the cost
        return sorted(filter(PUBLICATION_NAME.fullmatch, names))

    def live(self) -> set[str]:
        return set(self._newest().values())

    def find(self, asset: str, partition: str) -> str | None:
        """The live publication of an asset and partition."""
        return self._newest().get(_key(asset, partition))

    def files(self, publication_id: str) -> tuple[dict[str, Path], bool]:
        """The publication's whole files by table, and whether that is all of them. Damaged ones are logged."""
        folder = self.folder / publication_id
        checked = {folder / f"{LINEAGE.name}.parquet": False} | check_parquet_files(folder)
        for file, is_whole in checked.items():
            if not is_whole and folder.exists():
                _report_damage(file)
        return {file.stem: file for file, is_whole in checked.items() if is_whole}, all(checked.values())

    def add(self, asset: str, partition: str, tables: Mapping[str, "pa.Table"]) -> str:
        import pyarrow as pa
        import pyarrow.parquet as pq

        # Later than the one it replaces, even if that came from a host whose clock is ahead.
        replaced = self.find(asset, partition)
        number = time.time_ns() // 1000
        if replaced and number <= sequence(replaced):
            # A random step, so that two writers who replace it at once choose different names.
            number = sequence(replaced) + 1 + secrets.randbelow(1_000_000)
        publication_id = f"{_key(asset, partition)}-{number:014x}"
        with staged(self.folder / publication_id) as folder:
            folder.mkdir()
            for name, rows in tables.items():
                stamped = rows.append_column("publication_id", pa.repeat(publication_id, len(rows)))
                with (folder / f"{name}.parquet").open("wb") as file:
                    pq.write_table(stamped, file, compression="zstd")
            write_checksums(folder)
        return publication_id

    def remove(self, asset: str, partition: str) -> bool:
        """Oldest first, so that a crash on the way brings no replaced rows back."""
        names = [name for name in self.names() if name.rpartition("-")[0] == _key(asset, partition)]
        for name in names:
            remove_atomically(self.folder / name)
        return bool(names)

    def sweep(self) -> None:
        names = self.names()
        newest = self._newest()
        for name in names:
            successor = newest.get(name.rpartition("-")[0], name)
            if name < successor and time.time() - sequence(successor) / 1e6 > KEEP_REPLACED_S:
                remove_atomically(self.folder / name)
        sweep_abandoned(self.folder)

    def _newest(self) -> dict[str, str]:
        return {name.rpartition("-")[0]: name for name in self.names()}


def _key(asset: str, partition: str) -> str:
    return f"{asset}-{digest(partition)}"


def sequence(publication_id: str) -> int:
    """About when it was published, in microseconds."""
    return int(publication_id.rpartition("-")[2], 16)


@cache
def _report_damage(file: Path) -> None:
    log.warning("%s is damaged or missing, so its rows are left out. Restore it from a copy, or make it again.", file)
