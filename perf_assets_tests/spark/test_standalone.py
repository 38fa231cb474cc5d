import pytest

from perf_assets_tests.spark.standalone import QUICK_START, Standalone

pytestmark = pytest.mark.slow

BOTH_WORKERS = [
    *("--spark-conf", "spark.cores.max=2"),
    *("--spark-conf", "spark.scheduler.minRegisteredResourcesRatio=1"),
    *("--spark-conf", "spark.scheduler.maxRegisteredResourcesWaitingTime=200s"),
    *("--spark-conf", f"spark.executor.extraJavaOptions={QUICK_START}"),
]


@pytest.fixture(scope="module")
def cluster(java, tmp_path_factory):
    cluster = Standalone(tmp_path_factory.mktemp("spark"))
    yield cluster
    cluster.stop()


def contents(store, *tables):
    return {table: store.query(f"SELECT * EXCLUDE publication_id FROM {table} ORDER BY ALL") for table in tables}


def test_two_workers_without_the_package_read_and_count_as_the_local_engine_does(
    cli, cell, cluster, stage, store, on_local_engine, monkeypatch
):
    workers = set(cluster.two_workers())
    monkeypatch.delenv("PYTHONPATH", raising=False)

    done = cli("trace", cell, "--machine-utilization", "--spark-master", cluster.url, *stage.options, *BOTH_WORKERS)

    tables = ("trace_files", "figure8", "figure8_slices", "figure8_coverage", "figure8_machine_utilization")
    assert contents(store, *tables) == contents(on_local_engine, *tables)
    assert store.query("FROM figure8_coverage")[0]["observations"] > 50_000
    assert stage.writers(".rows") == stage.writers("count") == workers
    assert done.stderr.count("Starting Spark") == 1
    assert "WARN" not in done.stderr.upper()


def test_no_executor_ends_the_wait_with_a_message(cli, cell, cluster, data):
    cluster.two_workers()
    too_large = ["--spark-conf", "spark.executor.memory=500g"]

    done = cli("trace", cell, "--spark-master", cluster.url, *too_large, "--spark-timeout-s", 1, status=3)

    assert "no executor took a task in 1 s" in done.stderr
    (log,) = (data / "logs").iterdir()
    assert f"Its log is {log}" in done.stderr


def test_counts_stand_when_one_worker_is_killed_reading_and_one_counting(
    start_trace, cluster, stage, store, on_local_engine
):
    reader, counter = cluster.two_workers()
    stage.arrange(reader, pause=".rows")
    stage.arrange(counter, pause="count")

    run = start_trace("--spark-master", cluster.url, *stage.options, *BOTH_WORKERS)
    stage.wait_until_paused(run, reader)
    cluster.kill(reader)
    cluster.two_workers()
    stage.wait_until_paused(run, counter)
    cluster.kill(counter)
    _, messages = run.communicate(timeout=300)

    assert run.returncode == 0, messages
    tables = ("trace_files", "figure8", "figure8_coverage")
    assert contents(store, *tables) == contents(on_local_engine, *tables)
    assert not [*store.root.glob("parsed/**/*.tmp"), *store.root.glob("spill/*")]
