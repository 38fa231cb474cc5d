"""`pipeline_runs` and `pipeline_tasks`, to which suites and imports append."""

from perf_assets.benchmarks.pipelines.tables import PIPELINE_RUNS, PIPELINE_TASKS
from perf_assets.defs.appended import appended_table

WRITERS = ("pipelines", "imported_results")

pipeline_runs = appended_table(PIPELINE_RUNS, WRITERS, "pipelines")
pipeline_tasks = appended_table(PIPELINE_TASKS, WRITERS, "pipelines")
