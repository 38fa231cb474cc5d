"""The one place where samples become metrics, and runs become rows."""

from collections.abc import Iterable
from typing import Any

from perf_assets.benchmarks.model import Measurement, Metric, Run, Statistic, canonical, fingerprint
from perf_assets.benchmarks.tables import BENCHMARK_METRICS, BENCHMARK_RUNS, BENCHMARK_SAMPLES
from perf_assets.store import Rows, Table


def summarise(measurement: Measurement) -> list[Metric]:
    """A case without one successful sample has no metrics: a gap, never a zero."""
    import pandas as pd

    if not measurement.values:
        return []
    samples = pd.Series(measurement.values, dtype=float)
    # The population deviation and interpolated quantiles, as in Ray's own results.
    spread = float(samples.std(ddof=0))

    def value(statistic: Statistic) -> float:
        if statistic.startswith("p"):
            return float(samples.quantile(int(statistic[1:]) / 100))
        return spread if statistic == "std" else float(samples.agg(statistic))

    return [
        Metric(
            name,
            value(statistic),
            measurement.unit,
            better=None if statistic == "std" else measurement.better,
            std=spread if statistic == "mean" else None,
            sample_size=len(samples),
            sample_name=measurement.name,
        )
        for name, statistic in measurement.statistics.items()
    ]


def metrics_of(run: Run) -> list[Metric]:
    return [*run.reported, *(metric for measurement in run.measurements for metric in summarise(measurement))]


def table_rows(runs: Iterable[Run]) -> dict[Table, Rows]:
    run_rows: list[dict[str, Any]] = []
    metric_rows: list[dict[str, Any]] = []
    sample_rows: list[dict[str, Any]] = []
    for run in runs:
        run_rows.append(_run_row(run))
        of_run = {"run_id": run.run_id, "suite": run.suite, "revision": run.revision}
        metric_rows += (of_run | vars(metric) for metric in metrics_of(run))
        for measurement in run.measurements:
            case = {"run_id": run.run_id, "name": measurement.name, "unit": measurement.unit}
            sample_rows += ({**case, "value": value} for value in measurement.values)
            sample_rows += ({**case, "error": error} for error in measurement.errors)
    return {BENCHMARK_RUNS: run_rows, BENCHMARK_METRICS: metric_rows, BENCHMARK_SAMPLES: sample_rows}


def _run_row(run: Run) -> dict[str, Any]:
    row = {"environment_id": fingerprint(run.environment), "parameters_id": fingerprint(run.parameters)}
    for name in {column.name for column in BENCHMARK_RUNS.columns} - row.keys():
        value = getattr(run, name)
        row[name] = canonical(value) if isinstance(value, dict) else value
    return row
