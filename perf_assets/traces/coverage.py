"""What a figure rests on and what it lacks, so that a thin sample cannot pass for a result."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from typing import Any, Self

from perf_assets.text import counted
from perf_assets.traces.edges import Edges
from perf_assets.traces.files import TraceFile, files_hash
from perf_assets.traces.kinds import KINDS
from perf_assets.traces.naming import shard_number

GAPS_NAMED = 4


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

    @classmethod
    def of(cls, cell: str, files: Sequence[TraceFile], edges: Edges, counts: Mapping[str, int]) -> Self:
        read = [file for file in files if file.status == "read"]
        failed = sum(file.status == "failed" for file in files)
        present = {kind: [file for file in files if file.kind == kind and file.status == "read"] for kind in KINDS}
        gaps = {
            kind: _gaps([f for f in files if f.kind == kind and f.status in ("read", "duplicate")]) for kind in KINDS
        }
        missing = sum(map(len, gaps.values()))
        return cls(
            cell,
            year=next((file.year for file in read), None),
            synthetic=any("synthetic" in "/".join([cell, *file.path.split("/")[-2:]]).lower() for file in read),
            partial=bool(failed or missing or not all(present.values())),
            shards="; ".join(f"{kind} {len(present[kind]) or 'none'}{_in_words(gaps[kind])}" for kind in KINDS),
            edges=json.dumps(edges),
            files_hash=files_hash(files),
            shards_read=len(read),
            shards_failed=failed,
            shards_missing=missing,
            **counts,
        )

    @classmethod
    def together(cls, cells: Sequence[Self]) -> Self:
        """For cells of one year and the same edges."""
        counts: dict[str, Any] = {f.name: sum(getattr(c, f.name) for c in cells) for f in fields(cls) if f.type is int}
        shards = f"{counts['shards_read']:,} in all" + (
            f", {counts['shards_missing']:,} missing" * bool(counts["shards_missing"])
        )
        names = ", ".join(cell.cell for cell in cells)
        return cls(
            names, cells[0].year, False, any(cell.partial for cell in cells), shards, cells[0].edges, "", **counts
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
        return lines


def _gaps(files: Sequence[TraceFile]) -> list[int]:
    """Names of 2019 do not say how many shards there are, so only gaps below the highest number show."""
    numbered = [found for file in files if (found := shard_number(file.path))]
    expected = max((total or number + 1 for number, total in numbered), default=0)
    return sorted(set(range(expected)) - {number for number, _ in numbered})


def _in_words(gaps: Sequence[int]) -> str:
    runs = [[gap for _, gap in run] for _, run in groupby(enumerate(gaps), lambda pair: pair[1] - pair[0])]
    named = [f"{run[0]}\N{EN DASH}{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:GAPS_NAMED]]
    return f" (missing {', '.join(named)}{', …' * (len(runs) > GAPS_NAMED)})" if gaps else ""
