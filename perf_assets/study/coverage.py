"""What an analysis of a cell rests on, as a row of `study_coverage` and in words."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from perf_assets.store import Store
from perf_assets.store.duck import dictionaries
from perf_assets.text import counted
from perf_assets.traces.coverage import allocs_as_tasks, is_synthetic, shards_by_kind, year_of
from perf_assets.traces.files import TraceFile, published_files
from perf_assets.traces.kinds import KINDS


@dataclass(frozen=True)
class StudyCoverage:
    cell: str
    table_name: str
    year: int | None
    synthetic: bool
    partial: bool
    shards: str
    shards_failed: int
    allocs_as_tasks: bool
    edges: str
    closes_s: float | None = None

    @property
    def bucket_edges(self) -> dict[str, list[float]]:
        return dict(json.loads(self.edges))

    def sentences(self) -> list[str]:
        shards = f"{'PARTIAL. ' * self.partial}Shards read: {self.shards}."
        if self.shards_failed:
            shards += f" {counted(self.shards_failed, 'file')} could not be read."
        if self.closes_s:
            shards += f" Task events end in hour {self.closes_s // 3600:.0f}."
        synthetic = ["Synthetic data: generated, and no evidence about any cluster."] * self.synthetic
        allocs = ["An export lacks collection_type or alloc_collection_id, so allocs count as tasks."]
        return [*synthetic, shards, *allocs * self.allocs_as_tasks]


class CellShards:
    """A cell's files, counted once for all analyses."""

    def __init__(self, cell: str, files: Sequence[TraceFile]) -> None:
        self.cell = cell
        self.files = files
        self.counts = shards_by_kind(files)

    def coverage(self, name: str, reads: Iterable[str], edges: Mapping[str, Sequence[float]]) -> StudyCoverage:
        tables = {kind: self.counts[kind] for kind in reads}
        # A file that failed before its table was known may be of any.
        unknown = sum(file.status == "failed" and not file.kind for file in self.files)
        return StudyCoverage(
            self.cell,
            name,
            year=year_of(self.files),
            synthetic=is_synthetic(self.cell, self.files),
            partial=bool(unknown) or not all(table.is_whole for table in tables.values()),
            shards="; ".join(f"{kind} {table.in_words}" for kind, table in tables.items()),
            shards_failed=unknown + sum(table.failed for table in tables.values()),
            allocs_as_tasks=allocs_as_tasks([file for file in self.files if file.kind in tables]),
            edges=json.dumps(edges),
        )

    def hashes(self, kinds: Sequence[str]) -> dict[str, str]:
        """Each shard of these tables that counts, with its hash."""
        return {
            file.path: str(file.content_hash) for file in self.files if file.status == "read" and file.kind in kinds
        }


def published_coverage(connection: DuckDBPyConnection) -> dict[tuple[str, str], StudyCoverage]:
    """By analysis and cell."""
    rows = dictionaries(connection.execute("SELECT * EXCLUDE publication_id FROM study_coverage ORDER BY cell"))
    return {(row["table_name"], row["cell"]): StudyCoverage(**row) for row in rows}


def shard_notes(store: Store, cell: str) -> list[str]:
    """What the cell has of every table, for a chart that may rest on any."""
    return CellShards(cell, published_files(store, cell)[cell]).coverage("", KINDS, {}).sentences()
