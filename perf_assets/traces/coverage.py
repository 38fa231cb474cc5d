"""What a figure rests on and what it lacks, so that a thin sample cannot pass for a result."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

from perf_assets.text import counted
from perf_assets.traces.edges import Edges
from perf_assets.traces.files import TraceFile, files_hash
from perf_assets.traces.kinds import ALLOC_FIELDS, EVENTS, FIGURE8_KINDS, KINDS, USAGE
from perf_assets.traces.naming import shard_name

GAPS_NAMED = 4


@dataclass(frozen=True)
class ShardCount:
    """What a cell has of one table. A failed copy of a shard that was read is no loss, and is not counted."""

    read: int
    failed: int
    missing: int
    in_words: str
    """Such as `4 (missing 2, 5-9)`."""

    @property
    def is_whole(self) -> bool:
        return bool(self.read) and not self.failed and not self.missing


@dataclass(frozen=True)
class Coverage:
    """A row of a coverage table."""

    cell: str
    year: int | None
    synthetic: bool
    partial: bool
    shards: str
    edges: str
    files_hash: str
    shards_read: int = 0
    shards_failed: int = 0
    shards_missing: int = 0
    observations: int = 0
    at_time_zero: int = 0
    without_outcome: int = 0
    without_capacity: int = 0
    without_usage: int = 0
    outside_usage: int = 0
    incomplete_events: int = 0
    allocs_as_tasks: bool | None = False

    @classmethod
    def of(cls, cell: str, files: Sequence[TraceFile], edges: Edges, counts: Mapping[str, int]) -> Self:
        tables = {kind: count for kind, count in shards_by_kind(files).items() if kind in FIGURE8_KINDS}
        # A file that failed before its table was known may be of any.
        unknown = sum(file.status == "failed" and not file.kind for file in files)
        return cls(
            cell,
            year=year_of(files),
            synthetic=is_synthetic(cell, files),
            partial=bool(unknown) or not all(table.is_whole for table in tables.values()),
            shards="; ".join(f"{kind} {table.in_words}" for kind, table in tables.items()),
            edges=json.dumps(edges),
            files_hash=files_hash(files),
            shards_read=sum(table.read for table in tables.values()),
            shards_failed=unknown + sum(table.failed for table in tables.values()),
            shards_missing=sum(table.missing for table in tables.values()),
            allocs_as_tasks=allocs_as_tasks(files),
            **counts,
        )

    @property
    def measure_edges(self) -> dict[str, list[float]]:
        return dict(json.loads(self.edges))

    def sentences(self) -> list[str]:
        def part(count: int) -> str:
            share = f"{count / self.observations:.1%}" if count * 1000 >= self.observations > 0 else "under 0.1%"
            return f"{count:,} ({share})" if count else "0"

        failed = f" {counted(self.shards_failed, 'file')} could not be read." if self.shards_failed else ""
        lines = ["Synthetic data: generated, and no evidence about any cluster."] if self.synthetic else []
        lines.append(f"{'PARTIAL. ' * self.partial}Shards read: {self.shards}.{failed}")
        lines.append(
            f"{counted(self.observations, 'observation')}, {part(self.at_time_zero)} from before the trace began."
            + (
                f" Left out: {counted(self.incomplete_events, 'event')} without a request, time or id."
                * bool(self.incomplete_events)
            )
        )
        lines.append(
            f"Without an outcome: {part(self.without_outcome)}."
            f" Without a machine capacity: {part(self.without_capacity)}."
            f" Without usage: {part(self.without_usage)}"
            + (f", of which {self.outside_usage:,} have it only for other times." if self.outside_usage else ".")
        )
        if self.allocs_as_tasks:
            lines.append(
                "An export lacks collection_type or alloc_collection_id, so allocs count as tasks, "
                "and reservations are too high."
            )
        return lines


def year_of(files: Sequence[TraceFile]) -> int | None:
    return next((file.year for file in files if file.status == "read"), None)


def allocs_as_tasks(files: Sequence[TraceFile]) -> bool:
    """Whether an export of 2019 lacks the columns that tell allocs, and the tasks inside them, from other tasks."""
    of_instances = (file for file in files if file.status == "read" and file.kind in (EVENTS.name, USAGE.name))
    absent = {name for file in of_instances if file.year == 2019 for name in (file.absent_columns or "").split(",")}
    return bool(absent.intersection(ALLOC_FIELDS))


def is_synthetic(cell: str, files: Sequence[TraceFile]) -> bool:
    """Whether the cell, a shard or a shard's folder has `synthetic` in its name."""
    names = (name for file in files if file.status == "read" for name in file.path.split("/")[-2:])
    return any("synthetic" in name.lower() for name in (cell, *names))


def shards_by_kind(files: Sequence[TraceFile]) -> dict[str, ShardCount]:
    """For each table that is kept, also those that the cell lacks."""
    return {kind: _count([file for file in files if file.kind == kind and file.status != "ignored"]) for kind in KINDS}


def _count(files: Sequence[TraceFile]) -> ShardCount:
    held = {file.shard for file in files if file.status in ("read", "duplicate")}
    numbered = [file for file in files if shard_name(file.path).is_googles]
    # Where neither a name nor a listing says how many shards there are, only gaps below the highest number show.
    counts = [file.shard_count or shard_name(file.path).shard_count or 0 for file in numbered]
    expected = max([0, *counts, *(file.shard[1][0] + 1 for file in numbered)])
    gaps = sorted(set(range(expected)) - {number[0] for _, number in held if number})
    read = sum(file.status == "read" for file in files)
    failed = sum(file.status == "failed" and file.shard not in held for file in files)
    return ShardCount(read, failed, len(gaps), f"{read or 'none'}{_in_words(gaps)}")


def _in_words(gaps: Sequence[int]) -> str:
    runs = [[gap for _, gap in run] for _, run in groupby(enumerate(gaps), lambda pair: pair[1] - pair[0])]
    named = [f"{run[0]}\N{EN DASH}{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:GAPS_NAMED]]
    return f" (missing {', '.join(named)}{', …' * (len(runs) > GAPS_NAMED)})" if gaps else ""
