"""The charts of stored pipeline runs, as files."""

import logging
from collections.abc import Sequence

import altair as alt
import pandas as pd

from perf_assets.benchmarks.pipelines.charts import breakdown, timeline
from perf_assets.charts import to_svg
from perf_assets.errors import BadInputError
from perf_assets.store import Store
from perf_assets.store.files import write_atomically
from perf_assets.text import file_stem

log = logging.getLogger(__name__)

MOST_TIMELINES = 24
"""Drawn unasked, since each takes a moment. `perf-assets export timeline` draws any."""


def save_charts(store: Store, run_id: str) -> alt.Chart:
    """Writes a benchmark run's timelines and its breakdown, and returns that."""
    runs, tasks = frames(store, [run_id])
    folder = store.root / "charts" / "pipelines" / file_stem(run_id)
    for _, run in _most_telling(runs).iterrows():
        write_atomically(folder / f"timeline-{file_stem(run['name'])}.svg", to_svg(timeline(run, tasks)))
    write_atomically(folder / "breakdown.svg", to_svg(chart := breakdown(runs)))
    log.info("The charts are in %s", folder)
    return chart


def _most_telling(runs: pd.DataFrame) -> pd.DataFrame:
    """Where there are too many, each pipeline's unsuccessful and slowest runs."""
    ranked = runs.assign(succeeded=runs["status"] == "succeeded").sort_values(
        ["succeeded", "duration_s"], ascending=[True, False]
    )
    return ranked.iloc[ranked.groupby("pipeline").cumcount().argsort(kind="stable")[:MOST_TIMELINES]]


def frames(store: Store, run_ids: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """These benchmark runs' rows of `pipeline_runs` and `pipeline_tasks`."""
    with store.connect() as connection:
        runs, tasks = (
            connection.execute(f"FROM {table} WHERE run_id IN (SELECT unnest(?::VARCHAR[]))", [list(run_ids)]).df()
            for table in ("pipeline_runs", "pipeline_tasks")
        )
    return runs, tasks


def timeline_svg(store: Store, wanted: str) -> str:
    """Of the pipeline run with this id, else the newest with this name, else the newest of this pipeline."""
    found = store.query(
        "SELECT run_id, pipeline_run_id FROM pipeline_runs WHERE $1 IN (pipeline_run_id, name, pipeline) "
        "ORDER BY $1 IN (pipeline_run_id, name) IS TRUE DESC, coalesce(created_at, started_at) DESC NULLS LAST LIMIT 1",
        [wanted],
    )
    if not found:
        listing = "perf-assets sql 'SELECT pipeline_run_id, name FROM pipeline_runs'"
        raise BadInputError(f"There is no pipeline run {wanted!r}. This lists them: {listing}")
    runs, tasks = frames(store, [found[0]["run_id"]])
    return to_svg(timeline(runs[runs["pipeline_run_id"] == found[0]["pipeline_run_id"]].iloc[0], tasks))
