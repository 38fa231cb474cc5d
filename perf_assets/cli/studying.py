"""Does the work of the `study` command. Dagster is loaded only if there is something to do."""

from collections.abc import Sequence

import click

from perf_assets import charts
from perf_assets.catalog import open_store
from perf_assets.cli.engine_options import Resources
from perf_assets.cli.output import print_rows
from perf_assets.errors import BadInputError
from perf_assets.store import Store
from perf_assets.study.coverage import CellShards, published_coverage, shard_notes
from perf_assets.study.pending import is_pending, pending_analyses, saved_chart, wanted
from perf_assets.study.queries import Query
from perf_assets.study.query_runs import rows_of
from perf_assets.text import printable
from perf_assets.traces.edges import GivenEdges


def run_study(cell: str | None, tables: Sequence[str], edges: GivenEdges, resources: Resources) -> None:
    """A query that fails does not stop the others. The errors are raised together at the end."""
    store = open_store()
    plan = wanted(store, cell, tables)
    problems = [f"analyses/{query.path.name}: {query.error}" for query in plan.queries if not query.has_usable_name]
    queries = [query for query in plan.queries if query.has_usable_name]
    for shards in plan.cells:
        _run_analyses(store, shards, plan.analyses, edges, resources)
    for partition in ["", *(shards.cell for shards in plan.cells)]:
        done = list(plan.analyses) if partition else []
        for query in (query for query in queries if query.is_per_cell == bool(partition)):
            try:
                _run_query(store, query, partition)
                done.append(query.name)
            except BadInputError as error:
                problems.append(str(error))
        if done:
            _report(store, partition, done)
    # A run that was killed may have published all its rows, and not shown them.
    store.refresh()
    if problems:
        raise BadInputError("\n".join(dict.fromkeys(problems)))


def _run_analyses(
    store: Store, shards: CellShards, names: Sequence[str], edges: GivenEdges, resources: Resources
) -> None:
    if pending := pending_analyses(store, shards, names, edges):
        charts.warm_up()
        from perf_assets.cli.runs import run_job

        config = {"analyses": {f"{name}_edges": values for name, values in edges.items()}}
        run_job("study", config, resources=resources, partition=shards.cell, only=pending)


def _run_query(store: Store, query: Query, cell: str) -> None:
    if is_pending(store, query, cell):
        from perf_assets.cli.runs import run_job
        from perf_assets.definitions import defs
        from perf_assets.defs.study.queries import GROUP

        own = {spec.key.to_user_string() for spec in defs.resolve_all_asset_specs() if spec.group_name == GROUP}
        if query.name not in own:
            raise BadInputError(f"analyses/{query.path.name}: Its name is that of a built-in asset. Rename it.")
        run_job("study" if cell else "queries", partition=cell or None, only=[query.name])


def _report(store: Store, cell: str, tables: Sequence[str]) -> None:
    if cell:
        click.echo(printable("\n  ".join([f"The study of cell {cell}", *shard_notes(store, cell)])))
    rows = []
    with store.connect() as connection:
        coverage = published_coverage(connection)
        for table in tables:
            [(count,)] = connection.execute(f"SELECT count(*) FROM ({rows_of(table, [cell])})").fetchall()
            is_partial = (table, cell) in coverage and coverage[table, cell].partial
            chart = saved_chart(store, table, cell).with_suffix(".html")
            rows.append((table, count, "partial" * is_partial, str(chart) if chart.exists() else ""))
    print_rows(("table", "rows", "", "chart"), rows)
