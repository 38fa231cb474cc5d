"""Synthetic results to report on."""

from datetime import UTC, datetime, timedelta

import numpy as np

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
