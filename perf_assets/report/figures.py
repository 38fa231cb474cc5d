"""The subjects' own charts, drawn from the newest rows in the store."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import pandas as pd
from altair import TopLevelMixin as Chart
from duckdb import DuckDBPyConnection

from perf_assets.benchmarks.charts import run_chart
from perf_assets.benchmarks.pipelines.charts import breakdown, timeline
from perf_assets.charts import specification
from perf_assets.history.state import History
from perf_assets.report.series import short_revision
from perf_assets.store import Store
from perf_assets.text import counted
from perf_assets.traces.all_cells import all_cells
from perf_assets.traces.charts import outcome_bars
from perf_assets.traces.figures import published_figures
from perf_assets.traces.tables import COVERAGE, FIGURE8, FIGURE8_MACHINE_UTILIZATION

MOST_SUITES = 20
MOST_TIMELINES = 8


@dataclass(frozen=True)
class Figure:
    title: str
    note: str
    specification: dict[str, Any]
    sources: list[str]


@dataclass(frozen=True)
class Section:
    figures: list[Figure]
    left_out: str = ""


def distributions(connection: DuckDBPyConnection, history: History, source_of: Mapping[str, str]) -> Section:
    """Of each suite's newest run that has samples."""
    sampled = {row[0] for row in connection.execute("SELECT DISTINCT run_id FROM benchmark_samples").fetchall()}
    with_samples = ([run for run in runs if run.run_id in sampled] for runs in history.timelines.values())
    newest = sorted((runs[-1] for runs in with_samples if runs), key=lambda run: -(run.started_s or 0))
    figures = []
    for run in newest[:MOST_SUITES]:
        samples = connection.execute("FROM benchmark_samples WHERE run_id = ?", [run.run_id]).df()
        if (chart := run_chart(samples)) is not None:
            note = f"Revision {short_revision(run.revision)}, {counted(len(samples), 'sample')}"
            figures.append(
                _figure(run.suite, note + (", from a failed run" if run.error else ""), chart, samples, source_of)
            )
    return Section(figures, _left_out(MOST_SUITES, len(newest), "suites"))


def pipelines(connection: DuckDBPyConnection, source_of: Mapping[str, str]) -> Section:
    """Where each pipeline's time went when it was last run, and the timeline of its worst copy."""
    runs = connection.execute(files("perf_assets.report").joinpath("sql/newest_pipeline_runs.sql").read_text()).df()
    figures = []
    # Apart, because seconds on a laptop would vanish beside minutes on a cluster.
    for backend, ended in runs[runs["duration_s"].notna()].groupby("backend", sort=False):
        note = "Each pipeline as it was last run or imported"
        figures.append(_figure(f"All pipelines on {backend}", note, breakdown(ended), ended, source_of))
    groups = runs.groupby(["backend", "pipeline"], sort=False, dropna=False)
    for _, copies in list(groups)[:MOST_TIMELINES]:
        run = copies.iloc[0]
        tasks = connection.execute(
            "FROM pipeline_tasks WHERE run_id = ? AND pipeline_run_id = ?", [run["run_id"], run["pipeline_run_id"]]
        ).df()
        unsuccessful = int((copies["status"] != "succeeded").sum())
        choice = f"One of the {unsuccessful:,} that did not succeed," if unsuccessful else "The slowest"
        note = f"{choice} of {len(copies):,} runs" if len(copies) > 1 else "Its newest run"
        figures.append(_figure(run["pipeline"], note, timeline(run, tasks), copies, source_of))
    return Section(figures, _left_out(MOST_TIMELINES, len(groups), "pipelines"))


def traces(store: Store, connection: DuckDBPyConnection) -> Section:
    """The sums over cells, then each cell: first figure 8, then the same by machine utilization."""
    figures = []
    for table in (FIGURE8, FIGURE8_MACHINE_UTILIZATION):
        cells = published_figures(store, table)
        sources = dict(connection.execute(f"SELECT cell, publication_id FROM {COVERAGE[table].name}").fetchall())
        sums = [total for total in all_cells(store, cells).figures if total.coverage.cell not in cells]
        for figure in (*sums, *(each for cell, each in cells.items() if cell in sources)):
            parts = [cell for cell in sources if f", {cell}, " in f", {figure.coverage.cell}, "]
            chart = specification(outcome_bars(figure))
            del chart["title"]
            note = " ".join(figure.coverage.sentences())
            figures.append(Figure(figure.title, note, chart, [sources[cell] for cell in parts]))
    return Section(figures)


def _figure(title: str, note: str, chart: Chart, rows: pd.DataFrame, source_of: Mapping[str, str]) -> Figure:
    return Figure(title, note, specification(chart), sorted({source_of[run_id] for run_id in rows["run_id"].unique()}))


def _left_out(most: int, total: int, things: str) -> str:
    return f"The {most} most recent of {total:,} {things}." if total > most else ""
