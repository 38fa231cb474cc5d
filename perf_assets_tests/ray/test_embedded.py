"""The suites on the embedded cluster, which is real."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil
import pytest

from perf_assets.definitions import defs
from perf_assets.engines.ray.namespace import private_network
from perf_assets.history.policy import Policy
from perf_assets.history.review import changes_provenance
from perf_assets_tests.ray import names
from perf_assets_tests.ray.support import UNHURRIED, in_its_fourth_case, manuals_app, metrics, only_run
from perf_assets_tests.support import COMMAND, QUICK_START, wait_for

pytestmark = pytest.mark.slow

# Notes where each Python process connects, and lets none past loopback.
WATCH_CONNECTIONS = """
import sys
def watch(event, arguments):
    address = arguments[1] if event == "socket.connect" else arguments if event == "socket.getaddrinfo" else None
    if isinstance(address, tuple):
        with open({log!r}, "a") as log:
            print(address[0], file=log)
        if address[0] not in {local!r}:
            raise OSError("not loopback")
sys.addaudithook(watch)
"""
LOCAL = ("127.0.0.1", "::1", "localhost")

WITHOUT_UNSHARE = {"PATH": str(Path(sys.executable).parent / "nothing")}

# As a Ray would that preloads no modules.
IGNORE_THE_HOOK = """
import os
os.environ.pop("RAY_preload_python_modules", None)
"""

EACH_REPLICA_NOTES_ITS_HOME = """
import os, pathlib
Prices.func_or_class.check_health = lambda _: pathlib.Path(f"{os.getpid()}.replica").write_text(os.environ["HOME"])
"""

FORGET_ONE_REMOVAL = """
import sys
if "perf_assets.engines.ray.embedded" in sys.orig_argv and not sys.flags.isolated:
    import itertools, ray.util
    remove, calls = ray.util.remove_placement_group, itertools.count()
    ray.util.remove_placement_group = lambda group: next(calls) and remove(group)
"""


@pytest.fixture
def in_every_process(tmp_path, monkeypatch):
    def install(code):
        (tmp_path / "sitecustomize.py").write_text(QUICK_START.read_text() + code)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    return install


def sockets(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            yield from process.net_connections()


def alive(processes):
    return [process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]


def test_serve_measures_all_94_metrics_and_connects_to_nothing_outside(cli, store, tmp_path, in_every_process):
    in_every_process(WATCH_CONNECTIONS.format(log=str(tmp_path / "hosts"), local=LOCAL))
    sizes = (
        "--requests 5 --payload-requests 2 --pair 5:8 --pair 100:8 --pair 800:8 --trials 2 --trial-s 0.05 "
        "--streams 2 --http-streams 2 --stream-trials 1 --tokens 5 --token-delay-ms 40 --rate-s 0.1"
    )
    printed = json.loads(cli("bench", "serve", *sizes.split(), "--format", "json", fresh=True).stdout)

    found, run = metrics(store), only_run(store)
    assert found.keys() == {metric["name"] for metric in printed} > names.SERVE
    assert all(metric["value"] > 0 for name, metric in found.items() if not name.endswith("_std"))
    assert store.query("FROM benchmark_samples WHERE error IS NOT NULL") == []
    for stream in names.STREAMS:
        assert 39 < found[f"{stream}_first_token_p50_latency"]["value"] < found[f"{stream}_p50_latency"]["value"]
        assert found[f"{stream}_avg_tps"]["value"] < 51  # Two streams, each of a token in 40 ms.
    assert (run["status"], run["revision"], run["parameters"]["requests"]) == ("succeeded", version("ray"), 5)
    assert (run["environment"]["backend"], run["environment"]["nodes"]) == ("embedded", 1)
    assert run["client_cpu_s"] > 0
    assert store.is_current(changes_provenance(store, Policy()))
    assert {"127.0.0.1"} <= set((tmp_path / "hosts").read_text().split()) <= set(LOCAL)


@pytest.mark.parametrize(
    ("stop", "status", "has_unshare"), [(signal.SIGKILL, "running", True), (signal.SIGINT, "cancelled", False)]
)
def test_a_cluster_is_private_and_a_stopped_run_keeps_its_cases_and_leaves_nothing(store, stop, status, has_unshare):
    with in_its_fourth_case(store, env=os.environ | ({} if has_unshare else WITHOUT_UNSHARE)) as owner:
        cluster = psutil.Process(owner.pid).children(recursive=True)
        raylet = next(process for process in cluster if process.name() == "raylet")
        home = Path(raylet.environ()["HOME"])
        assert (home / "ray").is_dir()
        # Sockets in another network namespace are not listed, and cannot be reached.
        listeners = {socket.laddr.ip for socket in sockets(cluster) if socket.status == psutil.CONN_LISTEN}
        hidden = has_unshare and private_network()
        assert {ip.removeprefix("::ffff:") for ip in listeners} == (set() if hidden else {"127.0.0.1"})
        assert "--node_ip_address=127.0.0.1" in raylet.cmdline()

        owner.send_signal(stop)
        owner.wait(120)
        wait_for(lambda: not alive(cluster) and not home.exists(), "the cluster to vanish")
    assert only_run(store)["status"] == status
    assert len(metrics(store)) == 12


def test_a_dead_raylet_ends_a_run_that_waits_on_a_handle(store):
    sizes = "--protocol handle --kind latency --kind fixed-rate --requests 2 --payload-requests 1 --rate-s 900"
    with subprocess.Popen([*COMMAND, "bench", "serve", *sizes.split()]) as owner:
        try:
            wait_for(lambda: owner.poll() is not None or len(metrics(store)) == 16, "four cases", timeout=300)
            cluster = psutil.Process(owner.pid).children(recursive=True)
            time.sleep(1)
            next(process for process in cluster if process.name() == "raylet").kill()
            assert owner.wait(120) == 3
        finally:
            owner.kill()
    assert not alive(cluster)
    assert only_run(store)["status"] == "failed"
    assert len(metrics(store)) == 16


def run_placement_groups(**sizes):
    config = {"nodes": 2, "groups": 12, "rounds": 2, "launchers": 2, "actors": 1, **sizes}
    job = defs.resolve_job_def("bench_placement_groups")
    result = job.execute_in_process({"ops": {"placement_groups": {"config": config}}}, raise_on_error=False)
    [check] = (each for each in result.get_asset_check_evaluations() if each.check_name == "no_leaked_resources")
    return result, check


def test_placement_groups_times_both_scenarios_and_passes_the_leak_check(store):
    result, check = run_placement_groups()
    assert result.success
    assert check.passed
    shown = {
        event.asset_key.path[0]: event.materialization.metadata for event in result.get_asset_materialization_events()
    }
    assert "data:image/png" in shown["placement_groups"]["chart"].value
    assert only_run(store)["environment"]["nodes"] == 3
    sizes = {name: metric["sample_size"] for name, metric in metrics(store).items() if metric["value"] > 0}
    assert [sizes[f"avg_pg_{step}_time_ms"] for step in ("create", "remove", "ready")] == [24, 24, 24]
    assert [sizes[f"p99_churn_{step}_time_ms"] for step in ("create", "remove")] == [12, 12]
    assert {"avg_churn_ready_time_ms", "avg_churn_task_time_ms", "avg_churn_actor_time_ms"} < sizes.keys()


def test_a_leaked_group_fails_the_check_and_the_run(store, in_every_process):
    in_every_process(FORGET_ONE_REMOVAL)
    result, check = run_placement_groups(release_s=2)
    assert not check.passed
    assert not result.success
    assert "22 pg_custom are free, and 24 were before; group " in only_run(store)["error"]
    assert "avg_pg_create_time_ms" in metrics(store)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exec sleep 600", "Starting Ray: not done after 5 s"),
        ("echo No module named ray; exit 1", "ended early. Its last output: No module named ray"),
    ],
)
def test_a_cluster_that_hangs_or_dies_fails_the_run_with_the_reason(store, tmp_path, script, message):
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    config = {"resources": {"ray": {"config": {"python": str(python), "timeout_s": 5}}}}
    assert not defs.resolve_job_def("bench_serve").execute_in_process(config, raise_on_error=False).success
    assert message in only_run(store)["error"]


def test_serve_does_not_start_where_its_ports_would_be_open(cli, in_every_process, monkeypatch):
    in_every_process(IGNORE_THE_HOOK)
    monkeypatch.setenv("PATH", WITHOUT_UNSHARE["PATH"])
    assert "cannot be kept on loopback. If nobody else" in cli("bench", "serve", status=2).stderr


def test_an_open_port_is_found():
    if not (namespace := private_network()):
        pytest.skip("no network namespace in which to open a port safely")
    script = (
        "import os, socket; from perf_assets.engines.ray.ports import open_ports; "
        "closed, opened = socket.create_server(('127.0.0.1', 4000)), socket.create_server(('', 4001)); "
        "print(*open_ports(os.getpid()), sep=';')"
    )
    found = subprocess.run([*namespace, sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert re.fullmatch(r"4001 \(\S+\)\n", found.stdout)


def test_the_manuals_own_app_is_measured_with_its_overrides(cli, store, tmp_path, monkeypatch):
    arguments = manuals_app(tmp_path)
    monkeypatch.chdir(tmp_path)
    with (tmp_path / "shop.py").open("a") as app:
        app.write(EACH_REPLICA_NOTES_ITS_HOME)
    cli(*arguments, *UNHURRIED)
    assert [replica.read_text() for replica in tmp_path.glob("*.replica")] == [str(Path.home())] * 2
    assert only_run(store)["parameters"]["overrides"] == {"Prices.num_replicas": 2}
    assert metrics(store)["p50_latency"]["sample_size"] == 4
    assert list(store.layout.charts.glob("serve/*/*.svg"))
