"""What a run of the study has left to do: rows that are out of date, and charts that are not drawn."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from perf_assets.errors import BadInputError
from perf_assets.store import Store
from perf_assets.study.analyses import ANALYSES
from perf_assets.study.cells import known_cell, out_of_date
from perf_assets.study.coverage import CellShards
from perf_assets.study.queries import Query, chart_file, find_queries
from perf_assets.study.query_runs import query_provenance
from perf_assets.study.selection import YEARS
from perf_assets.text import as_stored
from perf_assets.traces.edges import GivenEdges
from perf_assets.traces.files import published_files
from perf_assets.traces.plots.files import svg_file

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wanted:
    cells: list[CellShards]
    analyses: list[str]
    queries: list[Query]
    """Each after those that it reads."""


def wanted(store: Store, cell: str | None, tables: Sequence[str]) -> Wanted:
    """`tables` of `cell`, with the analyses and queries that they read. By default all tables, and all cells."""
    queries = find_queries(store)
    if unknown := [name for name in tables if name not in ANALYSES and name not in queries]:
        raise BadInputError(
            f"There is no analysis {unknown[0]!r}. They are: {', '.join([*ANALYSES, *queries])}. "
            f"One of your own is a SELECT in {store.layout.analyses / 'NAME.sql'}."
        )
    names = _with_inputs(tables or [*ANALYSES, *queries], queries)
    if cell is None:
        cells = [CellShards(name, files) for name, files in published_files(store).items()]
    else:
        cells = [known_cell(store, cell)]
    if not cells and all(query.is_per_cell for query in queries.values()):
        raise BadInputError("No shards have been read. Read some with `perf-assets trace`.")
    return Wanted(
        cells, [name for name in ANALYSES if name in names], [q for name, q in queries.items() if name in names]
    )


def saved_chart(store: Store, table: str, cell: str) -> Path:
    return svg_file(store.layout.charts / table, cell or table)


def pending_analyses(
    store: Store, shards: CellShards, names: Sequence[str], edges: GivenEdges | None = None
) -> list[str]:
    stale = {planned.analysis.name for planned in out_of_date(store, shards, names, edges)}
    return [name for name in names if name in stale or not saved_chart(store, name, shards.cell).exists()]


def is_pending(store: Store, query: Query, cell: str) -> bool:
    if query.error or not store.is_current(query_provenance(store, query, cell)):
        return True
    source, chart = chart_file(store, query.name), saved_chart(store, query.name, cell)
    return source is not None and not (chart.exists() and chart.stat().st_mtime_ns > source.stat().st_ctime_ns)


def warn_if_outdated(store: Store, table: str, cells: Sequence[str]) -> None:
    """For one who is shown an analysis or a query that is older than its shards or text, or rests on one that is."""
    queries, files = find_queries(store), published_files(store)
    if table not in ANALYSES and table not in queries:
        return
    names = _with_inputs([table], queries)
    analyses = [name for name in names if name in ANALYSES]
    shown = {as_stored(cell, files) for cell in cells} if cells and not set(cells) & set(YEARS) else files
    for cell in ["", *sorted(files.keys() & shown)]:
        if not store.publication(table, cell):
            continue
        own = [query for name, query in queries.items() if name in names and query.is_per_cell == bool(cell)]
        has_old_query = not all(store.is_current(query_provenance(store, query, cell)) for query in own)
        if has_old_query or (cell and out_of_date(store, CellShards(cell, files[cell]), analyses)):
            log.warning("%s is out of date. Run `perf-assets study`.", f"{table} of cell {cell}" if cell else table)


def _with_inputs(tables: Sequence[str], queries: Mapping[str, Query]) -> set[str]:
    names = set(tables)
    for name in reversed(list(queries)):
        if name in names:
            names |= queries[name].reads
    return names
