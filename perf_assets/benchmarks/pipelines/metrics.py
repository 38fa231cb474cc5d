"""The metrics of pipeline runs, by pipeline."""

from collections import defaultdict
from collections.abc import Iterable

from perf_assets.benchmarks.model import Measurement, Statistic
from perf_assets.benchmarks.pipelines.model import PipelineRun, run_row

TIMES = ("compile_s", "submit_s", "queue_s", "duration_s", "task_time_s", "outside_tasks_s", "between_tasks_s")


def measurements(runs: Iterable[PipelineRun]) -> list[Measurement]:
    """Times of the runs that succeeded, since failing early is not being fast. The others count as errors."""
    by_pipeline = defaultdict(list)
    for run in runs:
        by_pipeline[run.pipeline].append(run)
    found = []
    for pipeline, copies in by_pipeline.items():
        rows = [run_row(run) for run in copies if run.status == "succeeded"]
        for column in TIMES:
            name = f"{pipeline}_{column.removesuffix('_s')}"
            values = [row[column] for row in rows if row.get(column) is not None]
            statistics: dict[str, Statistic] = {name: "mean"}
            errors = []
            if column == "compile_s":
                del values[1:]  # A pipeline is compiled once for all its copies.
            if column == "duration_s":
                errors = [ending(run) for run in copies if run.status != "succeeded"]
                if len(copies) > 1:
                    statistics |= {f"{pipeline}_p50_duration": "p50", f"{pipeline}_p95_duration": "p95"}
            if values or errors:
                found.append(Measurement(name, "s", "lower", statistics, values, errors))
    return found


def ending(run: PipelineRun) -> str:
    how = {"running": "had not ended", "cancelled": "was cancelled", "timed_out": "timed out"}.get(run.status)
    return f"{run.name} {how or run.status}" + (f": {run.reason}" if run.reason else "")
