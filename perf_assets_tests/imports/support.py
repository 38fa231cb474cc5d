"""Short ways into the importer."""

import json

from perf_assets.history.importers.gather import Request, gather
from perf_assets.history.importers.publish import import_results
from perf_assets.store import Provenance

STORED = "SELECT suite, revision, name, value FROM benchmark_metrics ORDER BY ALL"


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


def pytest_file(mean=2, at="2024-03-02T00:00:00", **commit):
    stats = {"mean": mean, "min": 1, "median": 1.5, "rounds": 3, "data": [1, 1.5, 3.5]}
    return {
        "machine_info": {"node": "runner-41", "system": "Linux", "python_version": "3.12.4"},
        "commit_info": {"id": "abc1234", "project": "shop", "time": "2024-03-01T10:00:00+01:00"} | commit,
        "datetime": at,
        "benchmarks": [{"fullname": "t.py::test_a[1]", "stats": stats}],
    }


def read(path, content=None, **options):
    """Parses without storing."""
    if content is not None:
        write(path, content)
    return gather(Request([path], **options), path.parent)


def import_into(store, *paths, **options):
    return import_results(store, Provenance("imported_results"), Request(paths, **options))


def rows(store, sql):
    return [tuple(row.values()) for row in store.query(sql)]
