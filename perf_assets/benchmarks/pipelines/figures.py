"""Chooses the charts of stored pipeline runs."""

import pandas as pd
from duckdb import DuckDBPyConnection

from perf_assets.benchmarks.pipelines.charts import breakdown, timeline
from perf_assets.benchmarks.pipelines.load_charts import load_chart, server_chart
from perf_assets.benchmarks.pipelines.tables import TABLES
from perf_assets.charts import Chart
from perf_assets.errors import BadInputError
from perf_assets.store import Store

MOST_TIMELINES = 24
"""Drawn unasked, since each takes a moment. `perf-assets export timeline` draws any."""


def frames(connection: DuckDBPyConnection, run_id: str) -> list[pd.DataFrame]:
    """A benchmark run's rows of each of `TABLES`."""
    return [connection.execute(f"FROM {table.name} WHERE run_id = ?", [run_id]).df() for table in TABLES]


def run_charts(runs: pd.DataFrame, tasks: pd.DataFrame, loads: pd.DataFrame, servers: pd.DataFrame) -> dict[str, Chart]:
    """One benchmark run's charts by file name, the most important first: a run that did not succeed, if any."""
    if runs.empty:
        return {}
    timelines = {f"timeline-{run['name']}": timeline(run, tasks) for _, run in _worst_runs(runs).iterrows()}
    first = list(timelines.items())[: int((runs["status"] != "succeeded").any())]
    overall = {"breakdown": breakdown(runs)} if runs["duration_s"].notna().any() else {}
    return {**dict(first), **_under_load(runs, loads, servers), **overall, **timelines}


def run_figures(connection: DuckDBPyConnection, run_id: str) -> dict[str, Chart]:
    """A benchmark run's sweep and its servers' figures, by title. Empty if it has neither."""
    runs, _, loads, servers = frames(connection, run_id)
    titles = {"load": "Throughput and overhead against load", "servers": "The servers under load"}
    return {titles[name]: chart for name, chart in _under_load(runs, loads, servers).items()}


def _under_load(runs: pd.DataFrame, loads: pd.DataFrame, servers: pd.DataFrame) -> dict[str, Chart]:
    charts: dict[str, Chart] = {}
    if len(loads):
        charts["load"] = load_chart(loads)
    if len(servers) and len(runs):
        charts["servers"] = server_chart(servers, runs)
    return charts


def _worst_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """Each pipeline's in turn: first those that did not succeed, then the slowest."""
    ranked = runs.assign(succeeded=runs["status"] == "succeeded").sort_values(
        ["succeeded", "duration_s"], ascending=[True, False]
    )
    return ranked.iloc[ranked.groupby("pipeline").cumcount().argsort(kind="stable")[:MOST_TIMELINES]]


def find_timeline(store: Store, wanted: str) -> Chart:
    """Of the pipeline run with this id, else the newest with this name, else the newest of this pipeline."""
    with store.connect() as connection:
        found = connection.execute(
            "FROM pipeline_runs WHERE nfc_normalize($1) IN (pipeline_run_id, name, pipeline) "
            "ORDER BY nfc_normalize($1) IN (pipeline_run_id, name) IS TRUE DESC, "
            "coalesce(created_at, started_at) DESC NULLS LAST LIMIT 1",
            [wanted],
        ).df()
        if found.empty:
            listing = "perf-assets sql 'SELECT pipeline_run_id, name FROM pipeline_runs'"
            raise BadInputError(f"There is no pipeline run {wanted!r}. This lists them: {listing}")
        return timeline(found.iloc[0], frames(connection, found["run_id"][0])[1])
