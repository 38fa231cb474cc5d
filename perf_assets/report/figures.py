"""The subjects' own charts, drawn from the newest rows in the store."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from duckdb import DuckDBPyConnection

from perf_assets.benchmarks.ab import page as ab
from perf_assets.benchmarks.charts import run_chart
from perf_assets.benchmarks.http.charts import capacity_curves
from perf_assets.benchmarks.pipelines.charts import breakdown, timeline
from perf_assets.benchmarks.pipelines.figures import run_figures
from perf_assets.charts import Chart, specification
from perf_assets.history.state import History
from perf_assets.history.summary import run_label
from perf_assets.history.timelines import last_recorded
from perf_assets.report.labels import minute
from perf_assets.report.sources import Source
from perf_assets.store import Store
from perf_assets.study.drawings import cell_drawings
from perf_assets.text import counted
from perf_assets.traces.all_cells import all_cells
from perf_assets.traces.charts import drawing_of
from perf_assets.traces.figures import published_figures
from perf_assets.traces.plots.layout import Drawing, Size
from perf_assets.traces.tables import COVERAGE, FIGURE8, FIGURE8_MACHINE_UTILIZATION

MOST_FIGURES = 20
MOST_TIMELINES = 8
PHONE = Size(330, 10.5)

Sources = Mapping[str, Source]


@dataclass(frozen=True)
class Figure:
    title: str
    note: str
    specification: dict[str, Any]
    sources: list[Source]
    narrow: dict[str, Any] | None = None
    """The same, laid out for a phone."""
    table: Sequence[Sequence[str]] = ()
    """A header and rows, shown with the chart."""


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    figures: list[Figure]


def sections(store: Store, connection: DuckDBPyConnection, history: History, sources: Sources) -> dict[str, Section]:
    """Those that have a figure, by their anchors."""
    every = {
        "comparisons": _comparisons(connection),
        "capacity": _capacity(connection, sources),
        "distributions": _distributions(connection, history, sources),
        "pipelines": _pipelines(connection, sources),
        "traces": _figure8(store, connection),
        "study": _study(store, connection),
    }
    return {anchor: section for anchor, section in every.items() if section.figures}


def _comparisons(connection: DuckDBPyConnection) -> Section:
    found = ab.comparisons(connection)
    figures = [
        Figure(
            each.title,
            " ".join([f"{minute(each.started_at.timestamp())}.", each.summary, *each.notes]),
            specification(each.chart()),
            [Source(each.facts["publication_id"])],
            table=[ab.COLUMNS, *map(ab.cells, each.rows)],
        )
        for each in [each for each in found if each.rows][:MOST_FIGURES]
    ]
    lead = "Two settings or versions, run in turns by perf-assets ab."
    return Section("Comparisons", lead + _left_out(MOST_FIGURES, len(found), "comparisons"), figures)


def _capacity(connection: DuckDBPyConnection, sources: Sources) -> Section:
    curves = capacity_curves(connection)
    figures = [_figure(each.title, each.subtitle, each.chart, [each.run_id], sources) for each in curves[:MOST_FIGURES]]
    lead = "Latency against offered load, in each service's newest search for its capacity."
    return Section("Capacity", lead + _left_out(MOST_FIGURES, len(curves), "searches"), figures)


def _distributions(connection: DuckDBPyConnection, history: History, sources: Sources) -> Section:
    """Of each suite's last recorded run that has samples."""
    sampled = {row[0] for row in connection.execute("SELECT DISTINCT run_id FROM benchmark_samples").fetchall()}
    with_samples = ([run for run in runs if run.run_id in sampled] for runs in history.timelines.values())
    newest = sorted((last_recorded(runs) for runs in with_samples if runs), key=lambda run: -(run.started_s or 0))
    figures = []
    for run in newest[:MOST_FIGURES]:
        samples = connection.execute("FROM benchmark_samples WHERE run_id = ?", [run.run_id]).df()
        if (chart := run_chart(samples)) is not None:
            note = f"Revision {run_label(run)}, {counted(len(samples), 'sample')}"
            note += "" if run.status == "succeeded" else f", from a {run.status} run"
            figures.append(_figure(run.suite, note, chart, [run.run_id], sources))
    lead = "How the samples of each suite's latest run are spread."
    return Section("Latest runs", lead + _left_out(MOST_FIGURES, len(newest), "suites"), figures)


def _pipelines(connection: DuckDBPyConnection, sources: Sources) -> Section:
    """Where each pipeline's time went when it was last run, how it fared under load, and its worst copy's timeline."""
    runs = connection.execute(files("perf_assets.report").joinpath("sql/newest_pipeline_runs.sql").read_text()).df()
    figures = []
    # Apart, because seconds on a laptop would vanish beside minutes on a cluster.
    for backend, ended in runs[runs["duration_s"].notna()].groupby("backend", sort=False):
        note = "Each pipeline as it was last run or imported"
        figures.append(_figure(f"All pipelines on {backend}", note, breakdown(ended), ended["run_id"], sources))
    for run_id in runs["run_id"].unique()[:MOST_TIMELINES]:
        for title, chart in run_figures(connection, run_id).items():
            figures.append(_figure(title, f"Run {run_id}", chart, [run_id], sources))
    groups = runs.groupby(["backend", "pipeline"], sort=False, dropna=False)
    for _, copies in list(groups)[:MOST_TIMELINES]:
        run = copies.iloc[0]
        tasks = connection.execute(
            "FROM pipeline_tasks WHERE run_id = ? AND pipeline_run_id = ?", [run["run_id"], run["pipeline_run_id"]]
        ).df()
        unsuccessful = int((copies["status"] != "succeeded").sum())
        choice = f"One of the {unsuccessful:,} that did not succeed," if unsuccessful else "The slowest"
        note = f"{choice} of {len(copies):,} runs" if len(copies) > 1 else "Its newest run"
        figures.append(_figure(run["pipeline"], note, timeline(run, tasks), copies["run_id"], sources))
    lead = "Where pipeline runs spend their time, in tasks and outside them."
    return Section("Pipelines", lead + _left_out(MOST_TIMELINES, len(groups), "pipelines"), figures)


def _figure8(store: Store, connection: DuckDBPyConnection) -> Section:
    """The sums over cells, then each cell: first figure 8, then the same by machine utilization."""
    figures = []
    for table in (FIGURE8, FIGURE8_MACHINE_UTILIZATION):
        cells = published_figures(store, table)
        ids = dict(connection.execute(f"SELECT cell, publication_id FROM {COVERAGE[table].name}").fetchall())
        sums = [total for total in all_cells(store, cells).figures if total.coverage.cell not in cells]
        for figure in (*sums, *(each for cell, each in cells.items() if cell in ids)):
            parts = [cell for cell in ids if f", {cell}, " in f", {figure.coverage.cell}, "]
            figures.append(_drawn(drawing_of(figure), [ids[cell] for cell in parts]))
    lead = "How tasks end in Google's Borg traces, by what they ask for and how full their machine is."
    return Section("Figure 8", lead, figures)


def _study(store: Store, connection: DuckDBPyConnection) -> Section:
    cells = [cell for (cell,) in connection.execute("SELECT DISTINCT cell FROM trace_files ORDER BY cell").fetchall()]
    figures = [_drawn(drawing, [publication]) for cell in cells for publication, drawing in cell_drawings(store, cell)]
    return Section("Study", "The analyses of each cell, your own included.", figures)


def _drawn(drawing: Drawing, publication_ids: list[str]) -> Figure:
    wide, narrow = drawing.specification(plain=True), drawing.specification(PHONE, plain=True)
    sources = list(map(Source, publication_ids))
    return Figure(drawing.title, " ".join(drawing.notes), specification(wide), sources, specification(narrow))


def _figure(title: str, note: str, chart: Chart, run_ids: Iterable[str], sources: Sources) -> Figure:
    return Figure(title, note, specification(chart), list(dict.fromkeys(sources[run_id] for run_id in run_ids)))


def _left_out(most: int, total: int, things: str) -> str:
    return f" The {most} most recent of {total:,} {things}." if total > most else ""
