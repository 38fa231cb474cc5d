"""Synthetic results to report on."""

from datetime import UTC, datetime, timedelta

import numpy as np

from perf_assets.benchmarks.ab.tables import AB_COMPARISONS, AB_METRICS, AB_VALUES
from perf_assets.benchmarks.http.tables import HTTP_CAPACITY
from perf_assets.benchmarks.model import Metric, Run
from perf_assets.benchmarks.pipelines.model import PipelineRun, Task, pipeline_rows
from perf_assets.benchmarks.summaries import table_rows
from perf_assets.store import Provenance

START = datetime(2025, 1, 1, tzinfo=UTC)


def levels(*stretches):
    """From pairs of a length and a level, with a ripple of 1 % whose median is zero."""
    values = np.concatenate([np.full(length, float(level)) for length, level in stretches])
    return values * (1 + np.resize([0, 0.01, -0.005, 0.005, -0.01], len(values)))


def runs_of(suite, series, better="lower", unit="ms", revision="1.{}", **fields):
    """One run for each place in the `series`, which are lists of values by name."""
    return [
        Run(
            f"{suite}-{fields.get('environment', '')}{number}",
            suite,
            revision.format(number),
            started_at=START + timedelta(days=number),
            reported=[Metric(name, float(value), unit, better) for name, value in zip(series, values, strict=True)],
            **fields,
        )
        for number, values in enumerate(zip(*series.values(), strict=True))
    ]


def publish(store, runs, pipeline_runs=()):
    source = Provenance("example", runs[0].run_id, "a-dagster-run", inputs={"ray": "2.61"})
    store.publish(source, table_rows(runs) | pipeline_rows((runs[-1].run_id, run) for run in pipeline_runs))


def pipeline_run(pipeline, name, seconds, status="succeeded", task="build", day=0):
    began = START + timedelta(days=day)
    ended = began + timedelta(seconds=seconds)
    tasks = (Task(task, status, began + timedelta(seconds=1), ended),)
    return PipelineRun(name, status, "tekton", pipeline, name, None, began, began, ended, tasks=tasks)


def publish_comparison(store):
    key = {"comparison_id": "ab-1"}
    facts = {
        "suite": "http",
        "started_at": START,
        "finished_at": START,
        "options_a": "--rate 5",
        "options_b": "--rate 9",
    }
    facts |= {
        "pairs": 4,
        "tolerance_percent": 2,
        "summary": "B is worse in 1 metric.",
        "notes": "",
        "environment": "{}",
    }
    judged = {"name": "p99", "position": 1, "verdict": "regression", "ratio": 1.2, "low": 1.1, "high": 1.3}
    judged |= {"a": 10, "b": 12, "unit": "ms", "pairs": 4}
    values = [
        key | {"name": "p99", "pair": pair, "side": side, "value": level + pair / 10}
        for pair in range(1, 5)
        for side, level in (("A", 10), ("B", 12))
    ]
    store.publish(
        Provenance("ab", "ab-1"), {AB_COMPARISONS: [key | facts], AB_METRICS: [key | judged], AB_VALUES: values}
    )


def publish_capacity(store):
    run = Run("search", "http", "1.0", START, parameters={"url": "http://127.0.0.1:8000"})
    trials = [
        {"run_id": "search", "trial": trial, "offered_rps": rate, "p50_ms": p99 / 2, "p99_ms": p99, "p99_limit_ms": 50}
        | {"error_percent": 0, "confirmation": trial == 4, "problem": "too slow" if p99 > 50 else None}
        for trial, (rate, p99) in enumerate([(100, 8), (200, 12), (400, 300), (280, 35)], start=1)
    ]
    store.publish(Provenance("http", "search"), table_rows([run]) | {HTTP_CAPACITY: trials})
