"""Figure 8 summed over cells, so that no row counts twice."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from perf_assets.store import Store
from perf_assets.traces.coverage import Coverage
from perf_assets.traces.figures import Figure, published_figures
from perf_assets.traces.files import TraceFile, published_files


@dataclass(frozen=True)
class SumCoverage(Coverage):
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The cells that this sum lacks, each with the reason."""

    def sentences(self) -> list[str]:
        reasons = [f"Cell {cell} is left out: {reason}." for cell, reason in sorted(self.left_out.items())]
        return super().sentences() + reasons


@dataclass(frozen=True)
class Sums:
    figures: list[Figure]
    """One for each set of real cells that share a year and edges, the largest set first."""
    left_out: dict[str, str]
    """The cells that are in no sum, each with the reason."""


def all_cells(store: Store, figures: Mapping[str, Figure] | None = None) -> Sums:
    """Of cells that have a shard in common, such as a cell and a sample of it, only the largest counts.

    `figures` are by cell, and by default every cell's figure 8.
    """
    files, left_out = published_files(store), {}
    if figures is None:
        figures = published_figures(store)
        left_out = {cell: "it has not been counted yet" for cell in files if cell not in figures}
    alike: defaultdict[object, list[Figure]] = defaultdict(list)
    owners: dict[object, str] = {}
    for cell, figure in sorted(figures.items(), key=lambda item: -item[1].coverage.observations):
        shards = _shards(files[cell])
        if reason := _reason_to_leave_out(figure, shards, owners):
            left_out[cell] = reason
        else:
            owners |= dict.fromkeys(shards, cell)
            alike[figure.coverage.year, figure.coverage.edges].append(figure)
    sets = [sorted(cells, key=lambda figure: figure.coverage.cell) for cells in alike.values()]
    sets.sort(key=lambda cells: (-len(cells), cells[0].coverage.cell))
    left_out = dict(sorted(left_out.items()))
    return Sums([_sum(cells, sets, left_out) for cells in sets], left_out)


def _shards(files: Sequence[TraceFile]) -> dict[object, str | None]:
    """The hashes of the files that count and of their rows, each with its table."""
    counting = [file for file in files if file.status == "read" and file.row_count]
    return {digest: file.kind for file in counting for digest in (file.content_hash, file.rows_hash)}


def _reason_to_leave_out(
    figure: Figure, shards: Mapping[object, str | None], owners: Mapping[object, str]
) -> str | None:
    if figure.coverage.synthetic:
        return "it is synthetic"
    if not figure.counts:
        return "it has no observations"
    if shared := next((digest for digest in shards if digest in owners), None):
        return f"it shares a shard of {shards[shared]} with cell {owners[shared]}"
    return None


def _sum(cells: list[Figure], sets: list[list[Figure]], left_out: Mapping[str, str]) -> Figure:
    year = cells[0].coverage.year
    reasons = dict(left_out)
    for other in (figure.coverage for others in sets if others is not cells for figure in others):
        reasons[other.cell] = "it has other edges" if other.year == year else f"it is of {other.year}"
    parts = [figure.coverage for figure in cells]
    names = [column.name for column in fields(Coverage) if column.type is int]
    totals: dict[str, Any] = {name: sum(getattr(part, name) for part in parts) for name in names}
    missing = f", {totals['shards_missing']:,} missing" if totals["shards_missing"] else ""
    coverage = SumCoverage(
        ", ".join(part.cell for part in parts),
        year=year,
        synthetic=False,
        partial=any(part.partial for part in parts),
        shards=f"{totals['shards_read']:,} in all{missing}",
        edges=parts[0].edges,
        files_hash="",
        allocs_as_tasks=any(part.allocs_as_tasks for part in parts),
        left_out=reasons,
        **totals,
    )
    return replace(cells[0], coverage=coverage, counts=sum((figure.counts for figure in cells), Counter()), is_sum=True)
