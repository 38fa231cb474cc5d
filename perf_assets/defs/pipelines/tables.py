"""`pipeline_runs` and `pipeline_tasks`. Suites and imports append their rows; these assets show the whole."""

from typing import TYPE_CHECKING

from perf_assets.benchmarks.pipelines.export import latest_run_ids
from perf_assets.benchmarks.pipelines.tables import PIPELINE_RUNS, PIPELINE_TASKS
from perf_assets.defs.appended import appended_table
from perf_assets.defs.pipelines.config import GROUP
from perf_assets.store import Store

if TYPE_CHECKING:
    from altair import Chart

WRITERS = ("pipelines", "imported_results")


def _breakdown(store: Store) -> "Chart":
    from perf_assets.benchmarks.pipelines.charts import breakdown

    with store.connect() as connection:
        return breakdown(connection.sql("FROM pipeline_runs").df())


def _timeline(store: Store) -> "Chart":
    from perf_assets.benchmarks.pipelines.charts import timeline
    from perf_assets.benchmarks.pipelines.pictures import frames

    runs, tasks = frames(store, latest_run_ids(store))
    return timeline(runs.sort_values("duration_s", ascending=False).iloc[0], tasks)


pipeline_runs = appended_table(PIPELINE_RUNS, WRITERS, GROUP, _breakdown)
pipeline_tasks = appended_table(PIPELINE_TASKS, WRITERS, GROUP, _timeline)
