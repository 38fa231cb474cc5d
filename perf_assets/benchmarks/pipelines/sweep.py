"""The levels of load at which pipelines run, and what the engine achieved at each."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from perf_assets.benchmarks.model import Measurement, Statistic
from perf_assets.benchmarks.pipelines.metrics import ending, mean_times, succeeded_rows, values_of
from perf_assets.benchmarks.pipelines.model import PipelineRun, Row

MOST_AT_A_TIME = 1000
RUNS_PER_WORKER = 3
LEAST_ARRIVALS = 3
KEEPING_UP = 0.9
"""The share of an arrival rate that an engine must complete."""
SCALING = 0.5
"""The share of a rise in concurrency by which runs per minute must rise."""


@dataclass(frozen=True)
class Level:
    """Runs at a time or, with a `rate`, arrivals a minute that do not wait for earlier runs."""

    concurrency: int | None = 1
    rate: float | None = None
    least_runs: int = 0
    name: str | None = None
    """None outside a sweep."""

    @classmethod
    def at_concurrency(cls, concurrency: int) -> "Level":
        return cls(concurrency, None, RUNS_PER_WORKER * concurrency, f"c{concurrency}")

    @classmethod
    def at_rate(cls, rate: float, duration_s: float) -> "Level":
        return cls(None, rate, max(math.ceil(rate * duration_s / 60), LEAST_ARRIVALS), f"r{rate:g}")


def load_rows(levels: Sequence[Level], runs: Iterable[PipelineRun]) -> list[Row]:
    """A row of `pipeline_loads`, without its `run_id`, for each of `levels`, which rise."""
    rows = []
    for level, own in _runs_by_level(levels, runs):
        succeeded = succeeded_rows(own)
        counts = {"runs": len(own), "succeeded": len(succeeded), "runs_per_minute": _runs_per_minute(level, own)}
        rows.append({"level": level.name, "concurrency": level.concurrency, "rate": level.rate} | counts)
        rows[-1] |= mean_times(succeeded)
    for previous, row in pairwise([{}, *rows]):
        row["is_saturated"] = previous.get("is_saturated") or _falls_short(row, previous)
    return rows


def _runs_by_level(levels: Sequence[Level], runs: Iterable[PipelineRun]) -> list[tuple[Level, list[PipelineRun]]]:
    groups: dict[str | None, list[PipelineRun]] = {}
    for run in runs:
        groups.setdefault(run.level, []).append(run)
    return [(level, groups[level.name]) for level in levels if level.name and level.name in groups]


def _runs_per_minute(level: Level, runs: list[PipelineRun]) -> float:
    began = min(run.submitted_at.timestamp() for run in runs if run.submitted_at)
    waits = [
        (run.submitted_at.timestamp(), (run.submit_s or 0) + (run.wait_s or 0))
        for run in runs
        if run.submitted_at and run.status == "succeeded"
    ]
    if not waits:
        return 0.0
    elapsed = max(submitted + seconds for submitted, seconds in waits) - began
    if level.rate:
        # An engine that keeps up ends one run's length after the last arrival, which is no loss of throughput.
        arrivals_s = len(runs) * 60 / level.rate
        elapsed = max(elapsed - min(seconds for _, seconds in waits) + 60 / level.rate, arrivals_s)
    return 60 * len(waits) / elapsed


def _falls_short(row: Row, previous: Row) -> bool:
    if row["rate"]:
        return bool(row["runs_per_minute"] < KEEPING_UP * row["rate"])
    if not previous:
        return not row["succeeded"]
    rise = row["concurrency"] / previous["concurrency"] - 1
    return bool(row["runs_per_minute"] < previous["runs_per_minute"] * (1 + SCALING * rise))


def sweep_measurements(levels: Sequence[Level], runs: Sequence[PipelineRun]) -> list[Measurement]:
    """Each level's throughput, spans and overhead, over all its pipelines."""
    found = []
    for level, own in _runs_by_level(levels, runs):
        rows, errors = succeeded_rows(own), [ending(run) for run in own if run.status != "succeeded"]
        rate = [_runs_per_minute(level, own)] if rows else []
        found.append(Measurement.mean(f"{level.name}_runs_per_minute", "runs/min", "higher", rate))
        name = f"{level.name}_duration"
        statistics: dict[str, Statistic] = {name: "mean", f"{level.name}_p95_duration": "p95"}
        found.append(Measurement(name, "s", "lower", statistics, values_of(rows, "duration_s"), errors))
        for metric in ("overhead", "watch_overhead"):
            found.append(Measurement.mean(f"{level.name}_{metric}", "s", "lower", values_of(rows, f"{metric}_s")))
    return [each for each in found if each.values or each.errors]


def saturation_sentence(rows: Sequence[Row]) -> str:
    """For rows of `pipeline_loads`."""

    def load(row: Row) -> str:
        return f"{row['rate']:g} arrivals a minute" if row["rate"] else f"{row['concurrency']} at a time"

    most = f"at most {max(row['runs_per_minute'] for row in rows):.1f} runs a minute"
    first = next((number for number, row in enumerate(rows) if row["is_saturated"]), None)
    if first is None:
        return f"Not saturated up to {load(rows[-1])}: {most}."
    if first == 0:
        return f"Saturated already at {load(rows[0])}: {most}."
    below = rows[first - 1]["rate"] or rows[first - 1]["concurrency"]
    return f"Saturates between {below:g} and {load(rows[first])}: {most}."
