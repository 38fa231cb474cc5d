"""What needs no running Spark."""

import pickle
import socket
import subprocess
import sys

import pytest

from perf_assets.defs.traces.engine import TraceEngineResource
from perf_assets.defs.traces.spark import SparkResource
from perf_assets.engines.spark.cluster import Cluster, parse_settings
from perf_assets.engines.spark.tasks import run_task
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.traces.engine import LocalEngine


def test_java_is_needed_only_when_spark_has_work(cli, cell, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)

    assert "Spark needs Java 17 or later" in cli("trace", cell, "--engine", "spark", status=2).stderr
    cli("trace", cell)
    assert "Spark" not in cli("trace", cell, "--engine", "spark").stderr


def test_a_java_that_cannot_run_spark_is_quoted(cli, cell, monkeypatch, tmp_path):
    (tmp_path / "bin").mkdir()
    (java := tmp_path / "bin" / "java").write_text(
        "#!/bin/sh\necho 'java.lang.UnsupportedClassVersionError: compiled by a more recent version' >&2; exit 1"
    )
    java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))

    assert "compiled by a more recent version" in cli("trace", cell, "--engine", "spark", status=3).stderr


def test_loading_the_definitions_imports_no_spark():
    code = "import sys, perf_assets.definitions; print([name for name in sys.modules if 'pyspark' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_a_master_that_is_down_is_named():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        master = f"spark://127.0.0.1:{not_listening.getsockname()[1]}"
        with pytest.raises(RunFailedError, match=f"{master} does not answer"):
            Cluster(master).check_reachable()


@pytest.mark.parametrize("master", ["local", "local[*]", "local[4,2]", "spark://localhost:7077", "spark://[::1]:7077"])
def test_a_master_on_this_machine_keeps_the_driver_on_loopback(master):
    assert Cluster(master).spark_config()["spark.driver.bindAddress"] == "127.0.0.1"
    assert Cluster(master).python == sys.executable


@pytest.mark.parametrize("master", ["spark://head.example:7077", "spark://localhost:1,head.example:1", "yarn"])
def test_remote_executors_can_reach_the_driver_but_not_its_ui(master):
    assert "spark.driver.bindAddress" not in Cluster(master).spark_config()
    assert Cluster(master).spark_config()["spark.ui.enabled"] == "false"
    assert Cluster(master).python == "python3"


@pytest.mark.parametrize("master", ["head:7077", "spark://head", "spark://head:99999", "local[0]", "sc://head:15002"])
def test_a_mistyped_master_is_refused(master):
    with pytest.raises(BadInputError, match="is not a Spark master"):
        Cluster(master)


def test_mistyped_settings_are_refused():
    with pytest.raises(BadInputError, match="has no value"):
        parse_settings(["spark.cores.max"])
    with pytest.raises(BadInputError, match="is not a Spark setting"):
        Cluster("local", {"cores.max": "4"})
    with pytest.raises(BadInputError, match="differs from the master"):
        Cluster("local", {"spark.master": "yarn"})


def test_a_run_s_settings_go_on_top_of_the_environment_s(monkeypatch):
    assert SparkResource().cluster(local_threads=3) == Cluster("local[3]")
    monkeypatch.setenv("PERF_ASSETS_SPARK_MASTER", "yarn")
    monkeypatch.setenv("PERF_ASSETS_SPARK_CONF", "spark.a=1 spark.b='-Dx=y -Dz'")

    assert SparkResource(settings={"spark.a": "2"}).cluster(3) == Cluster(
        "yarn", {"spark.a": "2", "spark.b": "-Dx=y -Dz"}
    )
    assert SparkResource(master="local").cluster(3).master == "local"


def engine_of(data, spark=None, **config):
    with TraceEngineResource(spark=spark or SparkResource(), **config).started(data) as engine:
        return engine


def test_the_engine_is_chosen_by_the_run_then_the_environment(data, monkeypatch):
    monkeypatch.setenv("PERF_ASSETS_SPARK_MASTER", "yarn")
    assert isinstance(engine_of(data), LocalEngine)
    assert not isinstance(engine_of(data, SparkResource(master="local")), LocalEngine)
    with pytest.raises(BadInputError, match="takes no Spark master"):
        engine_of(data, SparkResource(master="local"), engine="local")

    monkeypatch.setenv("PERF_ASSETS_ENGINE", "flink")
    assert isinstance(engine_of(data, engine="local"), LocalEngine)
    with pytest.raises(BadInputError, match="PERF_ASSETS_ENGINE is 'flink'"):
        engine_of(data)


def test_local_threads_share_the_memory_limit_and_a_cluster_s_tasks_do_not(data):
    rows = {name: engine_of(data, SparkResource(master=name)).rows_at_once for name in ("local[2]", "yarn")}
    assert rows["yarn"] == pytest.approx(2 * rows["local[2]"], rel=0.01)


def test_an_executor_names_the_library_that_it_lacks():
    function = pickle.dumps(abs, protocol=0).replace(b"__builtin__", b"absent_library")

    *_, status, message = run_task(sys.path[0], function, [], (0, pickle.dumps(1), None))

    assert status == "bad input"
    assert "lacks a library (No module named 'absent_library')" in pickle.loads(message)
