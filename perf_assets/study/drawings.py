"""The chart of any table, for any cells, from what is in the store."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence

from duckdb import DuckDBPyConnection

from perf_assets.errors import BadInputError
from perf_assets.store import Store
from perf_assets.store.duck import dictionaries
from perf_assets.study.analyses import ANALYSES
from perf_assets.study.analysis import Analysis
from perf_assets.study.coverage import published_coverage, shard_notes
from perf_assets.study.own_charts import OwnDrawing, own_title, read_chart
from perf_assets.study.queries import chart_file, published_queries
from perf_assets.study.query_runs import rows_of
from perf_assets.study.selection import Selected, select_cells
from perf_assets.traces import charts
from perf_assets.traces.all_cells import all_cells
from perf_assets.traces.figures import UNNARROWED, Narrowing, published_figures
from perf_assets.traces.plots.layout import Drawing, notes_of
from perf_assets.traces.plots.panels import Grid, Point
from perf_assets.traces.tables import FIGURE8, FIGURE8_MACHINE_UTILIZATION

log = logging.getLogger(__name__)

FIGURES = {"figure8": FIGURE8, "figure8_slices": FIGURE8, "figure8_machine_utilization": FIGURE8_MACHINE_UTILIZATION}
MOST_CHART_ROWS = 50_000


def drawing(store: Store, table: str, cells: Sequence[str] = (), narrowed: Narrowing = UNNARROWED) -> Drawing:
    """Of `cells` side by side; by default of all that have the table. A year stands for its real cells together."""
    if narrowed.words and FIGURES.get(table) is not FIGURE8:
        raise BadInputError(f"Only figure8 can be narrowed by tier, time 0 and first holds, not {table}.")
    if table in FIGURES:
        return _figure(store, table, cells, narrowed)
    if table in ANALYSES:
        with store.connect() as connection:
            return analysis_drawing(store, connection, ANALYSES[table], cells)
    own = published_queries(store)
    if table not in own:
        raise BadInputError(
            f"There is no chart of {table!r}. The tables are: {', '.join([*FIGURES, *ANALYSES, *own])}. "
            "A query of your own joins them once `perf-assets study` has run it."
        )
    return _own(store, table, own[table], cells)


def cell_drawings(store: Store, cell: str) -> Iterator[tuple[str, Drawing]]:
    """Each of the cell's study charts, with the id of the publication that it shows. Figure 8 is not among them."""
    with store.connect() as connection:
        for name, analysis in ANALYSES.items():
            if publication := store.publication(name, cell):
                yield publication, analysis_drawing(store, connection, analysis, [cell])
    for name, partitions in published_queries(store).items():
        if chart_file(store, name) and (publication := store.publication(name, cell)):
            try:
                yield publication, _own(store, name, partitions, [cell])
            except BadInputError as error:
                log.warning("%s", error)


def _figure(store: Store, table: str, names: Sequence[str], narrowed: Narrowing) -> Drawing:
    figures = published_figures(store, FIGURES[table], narrowed)
    shown = {}
    for selected in select_cells(store, table, list(figures), names):
        if not selected.is_year:
            shown[selected.label] = figures[selected.cells[0]]
            continue
        sums = [each for each in all_cells(store, figures).figures if str(each.coverage.year) == selected.label]
        if not sums:
            raise BadInputError(f"No real cell of {selected.label} has an observation in this slice. Widen it.")
        shown[selected.label] = sums[0]
    if len(shown) == 1:
        return charts.drawing_of(*shown.values())
    name = "Figure 8" if FIGURES[table] is FIGURE8 else "Figure 8 by machine utilization"
    return charts.side_by_side(f"{name}: how tasks end in {_listed(list(shown))}", shown)


def analysis_drawing(store: Store, connection: DuckDBPyConnection, analysis: Analysis, names: Sequence[str]) -> Drawing:
    """As `drawing`, on a connection to the store that is already open."""
    coverage = {cell: each for (name, cell), each in published_coverage(connection).items() if name == analysis.name}
    grids, tables, notes = {}, {}, {}
    for selected in select_cells(store, analysis.name, list(coverage), names):
        first, *others = (coverage[cell] for cell in selected.cells)
        if other := next((each for each in others if each.edges != first.edges), None):
            raise BadInputError(
                f"Cells {first.cell} and {other.cell} have other edges in {analysis.name}, and so cannot be drawn as "
                "one. Run `perf-assets study` on them with the same edges."
            )
        grids[selected.label], tables[selected.label] = _panels(connection, analysis, selected, first.bucket_edges)
        notes[selected.label] = selected.notes({cell: coverage[cell].sentences() for cell in selected.cells})
    return Drawing(f"{analysis.title} in {_listed(list(grids))}", notes_of(analysis.caption, notes), grids, tables)


def _panels(
    connection: DuckDBPyConnection, analysis: Analysis, selected: Selected, edges: Mapping[str, Sequence[float]]
) -> tuple[Grid, list[Point]]:
    # One thread adds up fractions in one order, so that the same rows give the same file.
    connection.execute("SET threads = 1;" + "".join(each.sql(edges[each.name]) for each in analysis.buckets))
    connection.execute(f"CREATE OR REPLACE TEMP TABLE rows AS {rows_of(analysis.name, selected.cells)}")

    def select(query: str) -> list[Point]:
        return dictionaries(connection.execute(query))

    return analysis.panels(select), select("FROM rows")


def _own(store: Store, name: str, partitions: list[str], names: Sequence[str]) -> Drawing:
    if not (path := chart_file(store, name)):
        raise BadInputError(f"{name} has no chart. Save a Vega-Lite file as {store.layout.analyses / name}.vl.json.")
    chart = read_chart(path, [row["column_name"] for row in store.query(f"DESCRIBE {rows_of(name, partitions)}")])
    title = own_title(chart) or name
    if partitions == [""]:
        return OwnDrawing(title, [], {}, {name: _own_rows(store, name, rows_of(name, [""]))}, chart)
    tables, notes = {}, {}
    for selected in select_cells(store, name, partitions, names):
        tables[selected.label] = _own_rows(store, name, rows_of(name, selected.cells))
        notes[selected.label] = selected.notes({cell: shard_notes(store, cell) for cell in selected.cells})
    return OwnDrawing(f"{title} in {_listed(list(tables))}", notes_of("", notes)[1:], {}, tables, chart)


def _own_rows(store: Store, name: str, query: str) -> list[Point]:
    """Through JSON, which gives dates and decimals the forms that Vega reads."""
    rows = store.query(f"SELECT to_json(found) AS json FROM ({query}) AS found LIMIT {MOST_CHART_ROWS + 1}")
    if len(rows) > MOST_CHART_ROWS:
        raise BadInputError(f"{name} has over {MOST_CHART_ROWS:,} rows, too many to draw. Aggregate them in its query.")
    return [json.loads(row["json"], parse_constant=lambda _: None) for row in rows]


def _listed(labels: Sequence[str]) -> str:
    return labels[0] if len(labels) == 1 else f"{', '.join(labels[:-1])} and {labels[-1]}"
