"""The way in from a notebook: tables as DataFrames and charts as Altair objects, without Dagster."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from perf_assets.catalog import open_store
from perf_assets.errors import BadInputError
from perf_assets.store import Provenance
from perf_assets.store.files import locked
from perf_assets.study.analyses import ANALYSES
from perf_assets.study.cells import known_cell, update_study
from perf_assets.study.drawings import drawing
from perf_assets.study.pending import wanted, warn_if_outdated
from perf_assets.study.queries import published_queries
from perf_assets.study.query_runs import update_query
from perf_assets.text import sql_literal, sql_name
from perf_assets.traces.cells import cells_to_read, read_cell
from perf_assets.traces.engine import LocalEngine
from perf_assets.traces.figures import Narrowing, kept_figures, update_figure
from perf_assets.traces.files import remarks
from perf_assets.traces.naming import check_cell
from perf_assets.traces.plots.layout import as_altair, size_of
from perf_assets.traces.sources import Sources
from perf_assets.traces.tables import TRACE_FILES
from perf_assets.traces.views import create_views, error_message

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

log = logging.getLogger(__name__)


class Study:
    """A data folder; by default PERF_ASSETS_DATA, else ./data. Each call sees its newest rows."""

    def __init__(self, folder: Path | str | None = None) -> None:
        self.store = open_store(folder and Path(folder).expanduser())

    def table(self, name: str, *cells: str) -> "pd.DataFrame":
        """A table or view, such as `attempt_outcomes` or `attempts`, of these cells or of all."""
        cells = tuple(known_cell(self.store, cell).cell for cell in cells)
        is_studied = name in ANALYSES or any(published_queries(self.store).get(name, ()))
        if is_studied and (lacking := [cell for cell in cells if not self.store.publication(name, cell)]):
            raise BadInputError(f"Cell {lacking[0]} has no {name} yet. Call update({lacking[0]!r}) first.")
        warn_if_outdated(self.store, name, cells)
        condition = f"WHERE cell IN ({', '.join(map(sql_literal, cells))})" if cells else ""
        return self.sql(f"FROM {sql_name(name)} {condition}")

    def sql(self, query: str) -> "pd.DataFrame":
        """The rows of a query over the same tables and views as `perf-assets sql`."""
        with self.store.connect() as connection:
            try:
                create_views(connection, self.store.root, query)
                return connection.execute(query).df()
            except duckdb.Error as error:
                raise BadInputError(error_message(error)) from None

    def chart(
        self,
        name: str,
        *cells: str | int,
        plain: bool = False,
        columns: int | None = None,
        panels: str = "",
        tiers: Sequence[str] | str = (),
        without_time_zero: bool = False,
        first_holds: bool = False,
    ) -> "alt.TopLevelMixin":
        """As `perf-assets chart` draws it. `panels` are letters, such as "ac"."""
        narrowed = Narrowing([tiers] if isinstance(tiers, str) else tiers, without_time_zero, first_holds)
        chart = drawing(self.store, name, names := [str(cell) for cell in cells], narrowed)
        warn_if_outdated(self.store, name, names)
        chart = chart.only(panels) if panels else chart
        return as_altair(chart.specification(size_of(columns, plain=plain), plain=plain))

    def read(self, *paths: Path | str, cell: str | None = None) -> list[str]:
        """Reads new shards and counts figure 8, as `perf-assets trace` does. Returns the cells that they are of."""
        cell = None if cell is None else check_cell(cell)
        sources, engine = Sources(self.store.root, paths, cell if paths else None), LocalEngine()
        cells = cells_to_read(self.store, sources, cell)
        with self._writing():
            for name in cells:
                for remark in remarks(read_cell(self.store, Provenance(TRACE_FILES.name, name), sources, engine)):
                    log.warning("%s", remark)
                for table in kept_figures(self.store, name):
                    update_figure(self.store, table, Provenance(table.name, name), engine)
        return cells

    def update(self, cell: str | None = None, *tables: str, **edges: Sequence[float]) -> None:
        """Brings analyses up to date, as `perf-assets study` does. Edges are given as in `job_size_edges=[2, 10]`."""
        plan = wanted(self.store, cell, tables)
        given = {name.removesuffix("_edges"): values for name, values in edges.items()}
        problems = []
        with self._writing():
            for shards in plan.cells:
                list(update_study(self.store, shards.cell, LocalEngine(), plan.analyses, given))
            for query in plan.queries:
                for partition in [shards.cell for shards in plan.cells] if query.is_per_cell else [""]:
                    try:
                        update_query(self.store, query, partition)
                    except BadInputError as error:
                        problems.append(str(error))
        if problems:
            raise BadInputError("\n".join(dict.fromkeys(problems)))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with locked(self.store.machine_lock, shared=True):
            try:
                yield
            finally:
                self.store.refresh()
