"""The one place where samples become metrics, and runs become rows."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from perf_assets.benchmarks.model import Measurement, Metric, Run, Statistic, canonical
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


def table_rows(runs: Sequence[Run]) -> dict[Table, Rows]:
    """Made as they are read, since an import may have millions."""
    return {
        BENCHMARK_RUNS: map(_run_row, runs),
        BENCHMARK_METRICS: chain.from_iterable(map(_metric_rows, runs)),
        BENCHMARK_SAMPLES: chain.from_iterable(map(_sample_rows, runs)),
    }


def _metric_rows(run: Run) -> Iterator[dict[str, Any]]:
    of_run = {"run_id": run.run_id, "suite": run.suite, "revision": run.revision}
    return (of_run | vars(metric) for metric in metrics_of(run))


def _sample_rows(run: Run) -> Iterator[dict[str, Any]]:
    for measurement in run.measurements:
        case = {"run_id": run.run_id, "name": measurement.name, "unit": measurement.unit}
        yield from ({**case, "value": value} for value in measurement.values)
        yield from ({**case, "error": error} for error in measurement.errors)


def _run_row(run: Run) -> dict[str, Any]:
    values = {column.name: getattr(run, column.name) for column in BENCHMARK_RUNS.columns}
    return {name: canonical(value) if isinstance(value, dict) else value for name, value in values.items()}
