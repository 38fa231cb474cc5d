"""Runs a comparison, and keeps it on disk after each pair, so that no way of stopping loses one."""

import math
import uuid
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

from perf_assets.benchmarks.ab.experiment import Experiment, Metrics
from perf_assets.benchmarks.ab.options import AbOptions
from perf_assets.benchmarks.ab.tables import AB_COMPARISONS, AB_METRICS, AB_VALUES
from perf_assets.benchmarks.model import Run, canonical
from perf_assets.benchmarks.suite import Suite
from perf_assets.benchmarks.summaries import metrics_of
from perf_assets.errors import RunFailedError
from perf_assets.store import Provenance, Published, Rows, Store, Table


def compare_sides(suite: Suite[Any], options: AbOptions, store: Store, provenance: Provenance) -> Published:
    sides, experiment, started_at = options.sides(suite), Experiment(options), datetime.now(UTC)
    comparison_id = f"ab-{suite.name}-{started_at:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"
    runs: dict[str, Run] = {}

    def measure(side: str) -> Metrics:
        runs[side] = suite.run(sides[side], store)
        measured = (metric for metric in metrics_of(runs[side]) if math.isfinite(metric.value))
        return {sides[side].common_name(metric.name): metric for metric in measured}

    def save(finished_at: datetime | None = None) -> Published:
        about = {"comparison_id": comparison_id, "suite": suite.name, "started_at": started_at}
        tables: dict[Table, Rows] = {
            AB_COMPARISONS: [about | {"finished_at": finished_at} | _result(experiment, runs)],
            AB_METRICS: [
                {"comparison_id": comparison_id, "position": position, **asdict(judged)}
                for position, judged in enumerate(experiment.judged, 1)
            ],
            AB_VALUES: _values(comparison_id, experiment),
        }
        settings = {name: getattr(options, name) for name in options.declared()}
        inputs = {f"{side}: {name}": version for side, run in runs.items() for name, version in run.versions.items()}
        return store.publish(replace(provenance, partition=comparison_id, settings=settings, inputs=inputs), tables)

    try:
        experiment.run(measure, save)
    except RunFailedError as error:
        if experiment.pairs:
            experiment.notes.append(str(error))
            save()
        raise
    return save(datetime.now(UTC))


def _result(experiment: Experiment, runs: dict[str, Run]) -> dict[str, Any]:
    options = experiment.options
    return {
        "options_a": options.a,
        "options_b": options.b,
        "options_both": options.both,
        "revision_a": runs["A"].revision,
        "revision_b": runs["B"].revision,
        "environment": canonical({side: run.environment for side, run in runs.items()}),
        "pairs": len(experiment.pairs),
        "tolerance_percent": options.tolerance_percent,
        "outcome": experiment.outcome,
        "summary": experiment.summary,
        "notes": "\n".join(experiment.notes),
    }


def _values(comparison_id: str, experiment: Experiment) -> Iterator[dict[str, Any]]:
    for number, pair in enumerate(experiment.pairs, 1):
        for side, metrics in pair.items():
            of_run = {"comparison_id": comparison_id, "pair": number, "side": side}
            yield from (of_run | {"name": name, "value": metric.value} for name, metric in metrics.items())
