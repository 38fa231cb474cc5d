"""Keeps a cell's analyses up to its shards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from perf_assets.errors import BadInputError
from perf_assets.store import Provenance, Store
from perf_assets.study.analyses import ANALYSES
from perf_assets.study.analysis import Analysis
from perf_assets.study.buckets import BUCKETS
from perf_assets.study.coverage import CellShards, StudyCoverage, published_coverage
from perf_assets.study.tables import STUDY_COVERAGE
from perf_assets.text import as_stored, digest
from perf_assets.traces.edges import GivenEdges
from perf_assets.traces.engine import Engine
from perf_assets.traces.files import published_files, working_on
from perf_assets.traces.kinds import PARSER_VERSION
from perf_assets.traces.plots.files import remove_charts

LIFECYCLES_VERSION = "1"
"""Raise it when the views and functions that the analyses' SQL uses would give other rows."""


@dataclass(frozen=True)
class Planned:
    """An analysis of a cell as it would be published now."""

    analysis: Analysis
    provenance: Provenance
    coverage: StudyCoverage


def code_version(analysis: Analysis) -> str:
    return digest(f"{PARSER_VERSION} {LIFECYCLES_VERSION} {analysis.sql}")[:8]


def known_cell(store: Store, cell: str) -> CellShards:
    files = published_files(store)
    if (cell := as_stored(cell, files)) not in files:
        known = f"The cells are: {', '.join(files)}." if files else "Read some with `perf-assets trace`."
        raise BadInputError(f"No shards of cell {cell!r} have been read. {known}")
    return CellShards(cell, files[cell])


def out_of_date(
    store: Store, shards: CellShards, names: Sequence[str], edges: GivenEdges | None = None
) -> list[Planned]:
    """Those of the analyses that need computing. Edges that are not given stay as the cell last had them."""
    if unknown := set(edges or ()) - set(BUCKETS):
        raise BadInputError(f"There are no {min(unknown)} edges. There are those of {', '.join(BUCKETS)}.")
    given = {name: BUCKETS[name].checked(values) for name, values in (edges or {}).items() if values is not None}
    with store.connect() as connection:
        published = published_coverage(connection)
    planned = []
    for name in names:
        analysis = ANALYSES[name]
        last = published[name, shards.cell].bucket_edges if (name, shards.cell) in published else {}
        chosen = {each.name: each.checked((last | given).get(each.name, each.default)) for each in analysis.buckets}
        coverage = shards.coverage(name, analysis.reads, chosen)
        # A shard that fails changes no row, but what must be said about them.
        inputs = shards.hashes(analysis.reads) | {"trace_files": digest(repr(coverage))}
        provenance = Provenance(name, shards.cell, None, {"edges": chosen}, inputs, code_version(analysis))
        if not store.is_current(provenance):
            planned.append(Planned(analysis, provenance, coverage))
    return planned


def update_study(
    store: Store,
    cell: str,
    engine: Engine,
    names: Sequence[str] = tuple(ANALYSES),
    edges: GivenEdges | None = None,
    spill: Path | str | None = None,
    run_id: str | None = None,
) -> Iterator[str]:
    """Computes and publishes the analyses that are out of date, and yields each one's name once it is published."""
    with working_on(store, cell) as folder:
        shards = known_cell(store, cell)
        planned = {each.analysis.name: each for each in out_of_date(store, shards, names, edges)}
        if not planned:
            return
        from perf_assets.study.compute import compute
        from perf_assets.traces.groups import open_rows

        rows = open_rows(folder, shards.files, engine, spill)
        chosen = {name: values for each in planned.values() for name, values in each.coverage.bucket_edges.items()}
        whole = [kind for kind, count in shards.counts.items() if count.is_whole]
        for analysis, result, clock in compute([each.analysis for each in planned.values()], rows, chosen, whole):
            plan = planned[analysis.name]
            closes_s = clock.closes / 1e6 if clock.closes and "instance_events" in analysis.reads else None
            tables = {
                analysis.table: result.append_column("cell", [[cell] * len(result)]),
                STUDY_COVERAGE: [vars(replace(plan.coverage, closes_s=closes_s))],
            }
            remove_charts(store.layout.charts / analysis.name, cell)
            store.publish(replace(plan.provenance, dagster_run_id=run_id), tables)
            yield analysis.name
