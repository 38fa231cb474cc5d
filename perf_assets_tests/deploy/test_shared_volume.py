"""The store on a volume whose file locks stay on each node: here, every lock is granted at once."""

import fcntl
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow.parquet
import pytest

from perf_assets.benchmarks.tables import BENCHMARK_METRICS, BENCHMARK_RUNS
from perf_assets.catalog import open_store
from perf_assets.store import Provenance, generations

pytestmark = pytest.mark.slow

WRITES = 6
CLOCK_ERRORS_S = (0, 0, -120, 120)


def grant(*arguments):
    pass


def write(store, run_id, partition=None):
    rows = {BENCHMARK_RUNS: [{"run_id": run_id}], BENCHMARK_METRICS: [{"run_id": run_id, "value": 1.0}] * 3}
    store.publish(Provenance("suite", partition or run_id), rows)
    store.refresh()


def runs_in(connection):
    """The run ids, after checking that each has its three metrics and its lineage, once."""
    with connection:
        runs = [row[0] for row in connection.execute("SELECT run_id FROM benchmark_runs ORDER BY ALL").fetchall()]
        metrics = connection.execute("SELECT run_id, count(*) FROM benchmark_metrics GROUP BY ALL ORDER BY ALL")
        assert metrics.fetchall() == [(run_id, 3) for run_id in runs]
        assert connection.execute("SELECT count(*) FROM lineage").fetchall() == [(2 * len(runs),)]
    return runs


def runs_in_file(store):
    return runs_in(duckdb.connect(store.database, read_only=True))


def pod(folder, number, start):
    real_time_ns = time.time_ns
    fcntl.flock = fcntl.lockf = grant
    time.time_ns = lambda: real_time_ns() + CLOCK_ERRORS_S[number] * 10**9
    time.time = lambda: time.time_ns() / 1e9
    store = open_store(folder)
    start.wait()
    for count in range(WRITES):
        write(store, f"{number}-{count}")
        write(store, "rewritten", partition="the same for all")


def test_four_pods_with_no_common_lock_or_clock_lose_nothing_and_count_nothing_twice(store):
    context = multiprocessing.get_context("spawn")
    start = context.Barrier(len(CLOCK_ERRORS_S))
    pods = [context.Process(target=pod, args=(store.root, number, start)) for number in range(len(CLOCK_ERRORS_S))]
    for process in pods:
        process.start()
    seen = set()
    while any(process.is_alive() for process in pods):
        runs = set(runs_in(store.connect()))
        assert runs >= seen
        seen = runs
        time.sleep(0.05)
    assert [process.exitcode for process in pods] == [0, 0, 0, 0]
    expected = [*(f"{number}-{count}" for number in range(4) for count in range(WRITES)), "rewritten"]
    assert runs_in(store.connect()) == runs_in_file(store) == expected


class Pause:
    """Holds the first caller of a function until `resume` is set."""

    def __init__(self, monkeypatch, owner, name):
        self.reached, self.resume = threading.Event(), threading.Event()
        original = getattr(owner, name)

        def paused(*arguments, **options):
            if not self.reached.is_set():
                self.reached.set()
                assert self.resume.wait(60)
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, paused)


@pytest.fixture
def pods(monkeypatch):
    monkeypatch.setattr(fcntl, "flock", grant)
    with ThreadPoolExecutor() as threads:
        yield threads


def test_a_slow_pod_does_not_leave_an_older_state_on_show(store, pods, monkeypatch):
    building = Pause(monkeypatch, generations, "_build")
    slow = pods.submit(write, store, "slow")
    assert building.reached.wait(60)
    write(store, "quick")
    building.resume.set()
    slow.result()
    assert runs_in_file(store) == ["quick", "slow"]


def test_one_pods_sweep_does_not_take_the_file_that_another_has_just_linked(store, pods, monkeypatch):
    for run_id in "abc":
        write(store, run_id)
    sweeping = Pause(monkeypatch, generations, "_sweep")
    sweeper = pods.submit(store.refresh)
    assert sweeping.reached.wait(60)
    # With its clock behind, this pod's file looks like the oldest.
    with monkeypatch.context() as clock:
        clock.setattr(time, "time_ns", lambda now=time.time_ns: now() - 120 * 10**9)
        write(store, "d")
    sweeping.resume.set()
    sweeper.result()
    assert runs_in_file(store) == ["a", "b", "c", "d"]


def test_two_pods_that_replace_a_partition_written_by_a_fast_clock_both_succeed(store, pods, monkeypatch):
    with monkeypatch.context() as clock:
        clock.setattr(time, "time_ns", lambda now=time.time_ns: now() + 120 * 10**9)
        write(store, "first", partition="cell")
    writing = Pause(monkeypatch, pyarrow.parquet, "write_table")
    slow = pods.submit(write, store, "slow", partition="cell")
    assert writing.reached.wait(60)
    write(store, "quick", partition="cell")
    writing.resume.set()
    slow.result()
    assert runs_in_file(store) in (["slow"], ["quick"])
