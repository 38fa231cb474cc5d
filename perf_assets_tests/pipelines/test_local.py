import re
import signal
import sys
import textwrap
from pathlib import Path

import psutil
import pytest

from perf_assets.engines.kfp.local import LocalBackend
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets_tests.support import wait_for

pytestmark = pytest.mark.slow

COMPONENTS = """
from kfp import dsl

@dsl.component(base_image="python:3.11", packages_to_install=["a-package-that-must-not-be-installed"])
def divide(by: int) -> float:
    return 1 / by

@dsl.component(base_image="python:3.11")
def linger(pid_file: str):
    import os, pathlib, time
    pathlib.Path(pid_file).write_text(str(os.getpid()))
    time.sleep(600)
"""
LINGERS = """
@dsl.pipeline
def slow(pid_file: str):
    linger(pid_file=pid_file)
"""


@pytest.fixture
def script(tmp_path):
    def write(body, name="mine.py"):
        (tmp_path / name).write_text(COMPONENTS + textwrap.dedent(body))
        return tmp_path / name

    return write


@pytest.fixture
def local(data):
    return LocalBackend(data / "local-runs")


def has_ended(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_default_runs_three_workloads_for_real(cli, rows, data):
    assert "fan-out-3_outside_tasks" in cli("bench", "pipelines", "--copies", 1, "--workers", 2).stdout
    assert rows("SELECT backend, pipeline, status, task_count FROM pipeline_runs ORDER BY 2") == [
        ("local", "chain-3", "succeeded", 3),
        ("local", "fan-out-3", "succeeded", 4),
        ("local", "no-op", "succeeded", 1),
    ]
    is_timed = "least(compile_s, submit_s, queue_s, task_time_s) > 0"
    adds_up = "abs(duration_s - task_time_s - outside_tasks_s) < 1e-4"
    assert rows(f"SELECT DISTINCT {is_timed}, {adds_up} FROM pipeline_runs") == [(True, True)]
    assert rows("SELECT bool_and(outside_tasks_s < overhead_s AND overhead_s < duration_s) FROM pipeline_runs") == [
        (True,)
    ]
    chain = "SELECT task FROM pipeline_tasks JOIN pipeline_runs AS r USING (pipeline_run_id) WHERE pipeline = 'chain-3'"
    assert rows(f"{chain} ORDER BY pipeline_tasks.started_at") == [("step",), ("step-2",), ("step-3",)]
    assert rows("SELECT environment ->> 'backend' FROM benchmark_runs") == [("local",)]
    assert len(list(data.glob("charts/pipelines/*/*.svg"))) == 4
    assert not list(data.glob("local-runs/*"))


def test_a_failed_task_fails_the_benchmark_and_keeps_its_rows(bench, local, script, rows, monkeypatch, tmp_path):
    (spaced := tmp_path / "an env").symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(spaced / Path(sys.executable).relative_to(sys.prefix)))
    file = script("""
        @dsl.pipeline
        def fails(by: int):
            divide(by=1).after(divide(by=by).after(divide(by=2)))
    """)
    with pytest.raises(RunFailedError, match=r"1 of 1 run did not succeed\. mine-1 failed.*ZeroDivisionError"):
        bench(local, file, parameters={"by": "0"})
    assert rows("SELECT status FROM pipeline_tasks ORDER BY started_at") == [("succeeded",), ("failed",), ("skipped",)]
    assert rows("SELECT status, task_count, skipped_task_count FROM pipeline_runs") == [("failed", 2, 1)]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("undefined_name", r"mine\.py does not compile: line 13: NameError"),
        ("", "defines 0 pipelines"),
        ("from kfp.components import create_component_from_func", "--backend kfp-tekton"),
        ("@dsl.pipeline\ndef p(n: int = 1):\n  with dsl.If(n == 1): divide(by=n)", "uses dsl.If"),
        (LINGERS, "needs a value for 'pid_file'"),
    ],
)
def test_a_script_that_cannot_run_gets_one_message(bench, local, script, body, message):
    with pytest.raises(BadInputError, match=message):
        bench(local, script(body))


def test_a_run_past_its_deadline_is_stopped(bench, local, script, rows, tmp_path):
    with pytest.raises(RunFailedError, match="mine-1 timed out"):
        bench(local, script(LINGERS), parameters={"pid_file": tmp_path / "pid"}, timeout_s=0.2)
    assert rows("SELECT status FROM pipeline_runs") == [("timed_out",)]


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, [("cancelled",)]), (signal.SIGKILL, None)])
def test_no_task_outlives_the_command(started, script, rows, tmp_path, data, stop, status):
    pid_file = tmp_path / "pid"
    with started("bench", "pipelines", script(LINGERS), "--param", f"pid_file={pid_file}") as command:
        wait_for(lambda: pid_file.exists() and pid_file.read_text(), "the task to start", 120)
        command.send_signal(stop)
        assert "Traceback" not in command.communicate(timeout=60)[1]
    wait_for(lambda: has_ended(pid_file), "the task to end")
    assert rows("SELECT status FROM benchmark_runs") == (status or [("running",)])
    if status:
        assert (command.returncode, rows("SELECT status FROM pipeline_runs")) == (130, status)
        assert "cancelled on local" in next(data.glob("charts/pipelines/*/timeline-mine-1.svg")).read_text()


def test_a_cluster_option_never_measures_this_machine(cli):
    refusal = cli("bench", "pipelines", "--endpoint", "localhost:1", status=2).stderr
    assert re.search(r"--endpoint .*is for --backend .*kfp", refusal)
