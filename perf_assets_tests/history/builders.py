"""Synthetic histories, and short ways into the gate."""

from datetime import UTC, datetime, timedelta

import numpy as np

from perf_assets.benchmarks.model import Metric, Run
from perf_assets.benchmarks.summaries import table_rows
from perf_assets.history.changes import detect_changes
from perf_assets.history.order import RunEntry
from perf_assets.history.policy import Policy
from perf_assets.history.series import Series
from perf_assets.history.state import History
from perf_assets.store import Provenance


def noisy(*levels, noise=0.02, seed=0):
    """From pairs of a level and its number of runs."""
    flat = np.concatenate([np.full(count, float(level)) for level, count in levels])
    return flat * np.exp(np.random.default_rng(seed).normal(0, noise, len(flat)))


def add_runs(store, metrics, *, first=0, suite="suite", revision=None, better="lower", unit="ms", **fields):
    """A run a day, by default each at a revision of its own: r0, r1 and so on. None is a gap."""
    runs = [
        Run(
            f"{suite}-{day}",
            suite,
            revision or f"r{day}",
            started_at=datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=day),
            reported=[
                Metric(name, value, unit, better)
                for name, value in zip(metrics, values, strict=True)
                if value is not None
            ],
            **fields,
        )
        for day, values in enumerate(zip(*metrics.values(), strict=True), start=first)
    ]
    store.publish(Provenance("test", f"{suite}-{first}"), table_rows(runs))


def history_of(store):
    with store.connect() as connection:
        return History.load(connection)


def detected(store):
    return detect_changes(history_of(store))


def in_memory(values, revisions=None, better="lower", **policy):
    """A suite with a metric for each row of `values`, named m000 and so on, without a store."""
    revisions = revisions or [f"r{run}" for run in range(len(values[0]))]
    timeline = [RunEntry(f"run-{at}", "suite", revision, recorded_s=at) for at, revision in enumerate(revisions)]
    shared = {"suite": "suite", "unit": "ms", "better": better, "statistic": None, "timeline": timeline}
    shared |= {"parameters_id": "", "parameters": "{}", "environment_id": "", "environment": "{}"}
    shared |= {"places": {run.run_id: at for at, run in enumerate(timeline)}, "positions": np.arange(len(timeline))}
    series = [
        Series(f"m{number:03}", name=f"m{number:03}", values=np.array(own, dtype=float), **shared)
        for number, own in enumerate(values)
    ]
    return History({"suite": timeline}, series, policy=Policy(**policy))


def found(gate, verdict="regression"):
    """Each such metric, with the revision since which it is so."""
    return [(each.series.name, each.series.run(each.since).revision) for each in gate.findings(verdict)]
