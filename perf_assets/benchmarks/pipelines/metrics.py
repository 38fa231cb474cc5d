"""The metrics of pipeline runs, by pipeline."""

from collections import defaultdict
from collections.abc import Iterable

from perf_assets.benchmarks.model import Measurement, Statistic
from perf_assets.benchmarks.pipelines.model import PipelineRun, Row, run_row
from perf_assets.benchmarks.pipelines.tables import WATCH

TIMES = (
    *("compile_s", "submit_s", "queue_s", "duration_s", "task_time_s", "outside_tasks_s", "between_tasks_s"),
    *("overhead_s", "watch_overhead_s", "watch_between_tasks_s"),
)
PHASE_WORDS = {
    "controller": "waiting for the controller",
    "pod_start": "starting the pod",
    "steps": "running steps",
    "notice": "being noticed",
}


def measurements(runs: Iterable[PipelineRun]) -> list[Measurement]:
    """Times of the runs that succeeded, since failing early is not being fast. The others count as errors."""
    found = []
    for pipeline, copies in by_pipeline(runs).items():
        rows = succeeded_rows(copies)
        for column in TIMES:
            name = f"{pipeline}_{column.removesuffix('_s')}"
            values = values_of(rows, column)
            statistics: dict[str, Statistic] = {name: "mean"}
            errors = []
            if column == "compile_s":
                del values[1:]  # A pipeline is compiled once for all its copies.
            if column == "overhead_s" and not values_of(rows, "critical_pod_start_s"):
                continue  # Where whole pods stand for steps, it would only repeat the time outside tasks.
            if column == "duration_s":
                errors = [ending(run) for run in copies if run.status != "succeeded"]
                if len(copies) > 1:
                    statistics |= {f"{pipeline}_p50_duration": "p50", f"{pipeline}_p95_duration": "p95"}
            if values or errors:
                found.append(Measurement(name, "s", "lower", statistics, values, errors))
    return found


def by_pipeline(runs: Iterable[PipelineRun]) -> dict[str, list[PipelineRun]]:
    groups = defaultdict(list)
    for run in runs:
        groups[run.pipeline].append(run)
    return groups


def succeeded_rows(runs: Iterable[PipelineRun]) -> list[Row]:
    return [run_row(run) for run in runs if run.status == "succeeded"]


def values_of(rows: Iterable[Row], column: str) -> list[float]:
    return [row[column] for row in rows if row.get(column) is not None]


def mean_times(rows: list[Row]) -> Row:
    """The mean span, overhead and phases of runs, on the watch clock if all have that, and the `clock`."""
    prefix = WATCH if rows and all(f"{WATCH}overhead_s" in row for row in rows) else ""
    means: Row = {"clock": "watch" if prefix else "server"}
    for column in ("duration_s", "overhead_s", *(f"critical_{phase}_s" for phase in PHASE_WORDS)):
        if values := values_of(rows, prefix + column):
            means[column] = sum(values) / len(values)
    return means


def overhead_sentence(runs: Iterable[PipelineRun]) -> str | None:
    """Where the runs that succeeded spent their time. None if their steps are not known."""
    means = mean_times(succeeded_rows(runs))
    if "overhead_s" not in means:
        return None
    known = {words: means.get(f"critical_{phase}_s") for phase, words in PHASE_WORDS.items()}
    phases = ", ".join(f"{seconds:.3f} s {words}" for words, seconds in known.items() if seconds is not None)
    overhead = f"{means['overhead_s']:.3f} s of {means['duration_s']:.3f} s is overhead ({means['clock']} clock)"
    return f"{overhead}. On the critical path: {phases}."


def ending(run: PipelineRun) -> str:
    how = {"running": "had not ended", "cancelled": "was cancelled", "timed_out": "timed out"}.get(run.status)
    return f"{run.name} {how or run.status}" + (f": {run.reason}" if run.reason else "")
