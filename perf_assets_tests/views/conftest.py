"""Two cells small enough to work out by hand."""

import json

import pytest

from perf_assets_tests.support import run_cli

AFTER = 2**63 - 1


def at(seconds):
    return (600 + seconds) * 1_000_000


def event(time, code, job, priority, cpu=0.1, **more):
    fields = {"time": time, "type": code, "collection_id": job, "instance_index": 0, "priority": priority}
    return fields | {"machine_id": 1, "resource_request": {"cpus": cpu, "memory": 0.01}} | more


def usage(start_s, end_s, job, cpu, **more):
    fields = {"start_time": at(start_s), "end_time": at(end_s), "collection_id": job, "instance_index": 0}
    return fields | {"machine_id": 1, "average_usage": {"cpus": cpu, "memory": 0.12}} | more


OF_2019 = {
    "instance_events": [
        # Job 1 waits 10 s, and is evicted. Job 2 is an alloc from before the trace to after it, and job 3 runs in it.
        event(at(0), 0, 1, 25),
        event(at(10), 3, 1, 25, cpu=0.4),
        event(at(310), 4, 1, 25),
        event(0, 3, 2, 200, collection_type=1),
        event(AFTER, 7, 2, 200, collection_type=1),
        event(0, 0, 3, 200, alloc_collection_id=2),
        event(at(400), 3, 3, 200, alloc_collection_id=2),
        event(at(700), 6, 3, 200, alloc_collection_id=2),
    ],
    "instance_usage": [
        usage(10, 310, 1, 0.12),
        usage(400, 700, 2, 0.06, collection_type=1, alloc_collection_id=0),
        usage(400, 700, 3, 0.05, alloc_collection_id=2),
    ],
    "machine_events": [
        {"time": 0, "machine_id": 1, "type": 1},
        {"time": at(1), "machine_id": 1, "type": 3, "capacity": {"cpus": 1, "memory": 0.5}},
    ],
}
PRIORITIES_OF_2019 = [0, 99, 100, 115, 116, 119, 120, 359, 360, 450, None]
PRIORITIES_OF_2011 = [0, 1, 2, 8, 9, 10, 11, 11, ""]


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def traced(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PERF_ASSETS_DATA", str(folder))
        patch.delenv("DAGSTER_HOME", raising=False)
        run_cli("trace", "--machine-utilization")
    return folder


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    folder = tmp_path_factory.mktemp("story")
    for table, rows in OF_2019.items():
        write(folder / "traces" / "a" / f"{table}.json", map(json.dumps, rows))
    write(folder / "traces" / "a" / "instance_events copy.json", map(json.dumps, OF_2019["instance_events"]))
    return traced(folder)


@pytest.fixture(scope="session")
def codes(tmp_path_factory):
    """Every code of each year, numbered by `collection_id` or `machine_id`, under names that SQL and globs trip on."""
    folder = tmp_path_factory.mktemp("codes") / "it's [data]"
    new, old = folder / "traces" / "o'new", folder / "traces" / "old"
    write(new / "instance_events.json", (json.dumps(event(1, n, n, p)) for n, p in enumerate(PRIORITIES_OF_2019)))
    write(new / "machine_events.json", (json.dumps({"time": 0, "machine_id": n, "type": n}) for n in range(4)))
    write(old / "task_events.csv", (f"1,,{n},0,1,{n},u,0,{p},0.1,0.1,0,0" for n, p in enumerate(PRIORITIES_OF_2011)))
    write(old / "machine_events.csv", (f"0,{n},{n},p,0.5,0.5" for n in range(3)))
    return traced(folder)


@pytest.fixture
def sql(monkeypatch):
    def rows(folder, query):
        monkeypatch.setenv("PERF_ASSETS_DATA", str(folder))
        return [tuple(row.values()) for row in json.loads(run_cli("sql", query, "--format", "json").stdout)]

    return rows
