"""Spark inside the driver: how a session starts, fails and ends."""

import ipaddress
import os
import signal
import time

import psutil
import pytest

from perf_assets.defs.traces.spark import SparkResource
from perf_assets.engines.spark.cluster import Cluster
from perf_assets.engines.spark.engine import SparkEngine
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.traces.files import TraceFile
from perf_assets_tests.support import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("java")]
AWKWARD_VALUE = "a=b: #c \\n\nd"


def is_loopback(address):
    address = ipaddress.ip_address(address)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_only_loopback_is_listened_on_no_secret_shows_and_ctrl_c_leaves_no_process(
    start_trace, stage, store, monkeypatch
):
    monkeypatch.setenv("PERF_ASSETS_SPARK_CONF", "spark.hadoop.fs.s3a.secret.key=hunter2")
    stage.arrange(pause=".rows")
    run = start_trace("--engine", "spark", *stage.options, "--spark-conf", "spark.ui.enabled=true")
    stage.wait_until_paused(run)
    processes = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
    listening = [c.laddr.ip for process in processes for c in process.net_connections() if c.status == "LISTEN"]
    commands = [" ".join(process.cmdline()) for process in processes if not is_gone(process)]

    run.send_signal(signal.SIGINT)
    _, messages = run.communicate(timeout=120)

    assert any("SparkSubmit" in command for command in commands)
    assert not [command for command in commands if "hunter2" in command]
    assert len(listening) >= 4
    assert all(map(is_loopback, listening)), listening
    assert (run.returncode, messages.splitlines()[-1]) == (130, "Interrupted. What was finished is kept.")
    assert "Traceback" not in messages
    wait_for(lambda: all(map(is_gone, processes)), "Spark's processes to end")
    assert store.query("FROM trace_files") == []


def test_a_full_disk_on_an_executor_is_a_message_and_fails_no_file(cli, cell, stage, store, monkeypatch):
    stage.arrange(full=".rows")
    monkeypatch.setenv("PERF_ASSETS_ENGINE", "spark")
    monkeypatch.setenv("PERF_ASSETS_SPARK_MASTER", "local[1]")
    monkeypatch.setenv("PERF_ASSETS_SPARK_CONF", f"spark.app.name='two words' 'spark.pyspark.python={stage.python}'")

    done = cli("trace", cell, status=3)

    assert "Starting Spark on local[1]." in done.stderr
    assert "Error: On the Spark executor on " in done.stderr
    assert "No space left on device" in done.stderr
    assert store.query("FROM trace_files") == []


@pytest.fixture
def engine(data, stage, tmp_path, monkeypatch):
    (tmp_path / "spark-defaults.conf").write_text("spark.executorEnv.DEFAULT kept\nspark.executorEnv.GIVEN replaced\n")
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    cluster = Cluster("local[2]", {"spark.pyspark.python": str(stage.python), "spark.executorEnv.GIVEN": AWKWARD_VALUE})
    engine = SparkEngine(cluster, SparkResource.open_session, data, tmp_path / "spill", 2000)
    yield engine
    engine.stop()


def test_settings_arrive_results_stream_and_a_shard_that_executors_do_not_see_is_refused(engine, stage, cell, tmp_path):
    stage.arrange(hide=cell)
    gate = tmp_path / "gate"

    def first_waits(number):
        while number == 0 and not gate.exists():
            time.sleep(0.05)
        return number

    results = engine.map(first_waits, range(3))
    assert {next(results), next(results)} == {1, 2}
    gate.touch()
    assert list(results) == [0]

    assert list(engine.map(lambda names: list(map(os.getenv, names)), [["DEFAULT", "GIVEN"]])) == [
        ["kept", AWKWARD_VALUE]
    ]

    missing_everywhere = TraceFile("cell", str(cell / "gone.json.gz"))
    assert list(engine.map(lambda shard: shard, [missing_everywhere])) == [missing_everywhere]
    shard = next(cell.iterdir())
    with pytest.raises(BadInputError, match=f"does not see the same {shard}.*shared file system"):
        list(engine.map(lambda shard: shard, [TraceFile("cell", str(shard))]))


def test_a_spill_folder_that_executors_do_not_see_is_refused_before_any_work(engine, stage, tmp_path):
    stage.arrange(hide=tmp_path / "spill")

    with pytest.raises(BadInputError, match=f"does not see {tmp_path / 'spill'}.*shared file system"):
        list(engine.map(lambda path: path.touch(), [tmp_path / "work"]))

    assert not (tmp_path / "work").exists()
    assert not list((tmp_path / "spill").iterdir())


def test_a_task_that_spark_gives_up_on_names_its_cause_and_stops_the_jvm(engine):
    before = set(psutil.Process().children())

    with pytest.raises(RunFailedError, match=r"Spark on local\[2\] failed: division by zero. Its log is"):
        list(engine.map(lambda number: 1 / number, [0]))

    assert set(psutil.Process().children()) <= before
