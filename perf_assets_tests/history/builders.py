"""Synthetic histories, and short ways into the importer and the gate."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np

from perf_assets.benchmarks.model import Metric, Run
from perf_assets.benchmarks.summaries import table_rows
from perf_assets.history.changes import detect_changes
from perf_assets.history.gate import judge
from perf_assets.history.importers.gather import Request, gather
from perf_assets.history.importers.publish import import_results
from perf_assets.history.state import History
from perf_assets.history.tables import METRIC_CHANGES
from perf_assets.store import Provenance


def noisy(*levels, noise=0.02, seed=0):
    """From pairs of a level and its number of runs."""
    flat = np.concatenate([np.full(count, float(level)) for level, count in levels])
    return flat * np.exp(np.random.default_rng(seed).normal(0, noise, len(flat)))


def add_runs(store, metrics, *, first=0, suite="suite", revision=None, better="lower", **fields):
    """A run a day, by default each at a revision of its own: r0, r1 and so on. None is a gap."""
    runs = [
        Run(
            f"{suite}-{day}",
            suite,
            revision or f"r{day}",
            started_at=datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=day),
            reported=[
                Metric(name, value, "ms", better)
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
    rows = detect_changes(history_of(store))
    store.publish(Provenance("metric_changes"), {METRIC_CHANGES: rows})
    return rows


def gate_of(store):
    detected(store)
    return judge(history_of(store))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(content) if isinstance(content, dict | list) else content
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def ray_file(**values):
    entries = [
        {"perf_metric_name": name, "perf_metric_value": value, "perf_metric_type": "LATENCY"}
        for name, value in values.items()
    ]
    return {"perf_metrics": entries}


def read(path, content=None, **labels):
    """Parses without storing."""
    if content is not None:
        write(path, content)
    return gather(Request([path], **labels), path.parent)


def import_into(store, *paths, **labels):
    return import_results(store, Provenance("imported_results"), Request(paths, **labels))


def rows(store, sql):
    return [tuple(row.values()) for row in store.query(sql)]
