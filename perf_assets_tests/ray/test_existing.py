"""The suites as jobs on a second real cluster, which is busy with somebody's own app."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import urllib3

from perf_assets.benchmarks.machine import this_machine
from perf_assets.benchmarks.model import fingerprint
from perf_assets.engines.ray.job import Job
from perf_assets.engines.ray.supervisor import contained
from perf_assets_tests.ray import names
from perf_assets_tests.ray.ingress import flaky_ingress
from perf_assets_tests.ray.support import UNHURRIED, in_its_fourth_case, manuals_app, metrics, only_run
from perf_assets_tests.support import free_port, wait_for

pytestmark = pytest.mark.slow


@dataclass(frozen=True)
class UsersCluster:
    address: str
    app_url: str
    token: str

    def api(self, path, method="GET"):
        headers = {"Authorization": f"Bearer {self.token}"}
        return urllib3.request(method, f"{self.address}/api/{path}", headers=headers, timeout=120)

    def apps(self):
        return list(self.api("serve/applications/").json()["applications"])

    def job_states(self):
        return {job["submission_id"]: job["status"] for job in self.api("jobs/").json() if job["submission_id"]}

    def call_app(self):
        return urllib3.request("GET", self.app_url, timeout=60).json()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    output, ports = tmp_path_factory.mktemp("cluster") / "output", (free_port(), free_port())
    script = Path(__file__).with_name("users_cluster.py")
    # Ray starts a job's workers through a shell, and does not quote the path of its Python.
    (output.parent / "python").symlink_to(sys.prefix)
    python = output.parent / "python" / Path(sys.executable).relative_to(sys.prefix)
    path = f"PATH={python.parent}{os.pathsep}{os.environ['PATH']}"
    command = ["env", path, "RAY_AUTH_TOKEN=token-of-the-test", python, "-P", script, *map(str, ports)]
    with output.open("w") as log, contained(command, Job("", None), stdout=log, stderr=log) as head:
        wait_for(lambda: head.poll() is not None or "\nready\n" in output.read_text(), "the cluster", timeout=300)
        assert head.poll() is None, output.read_text()
        yield UsersCluster(*(f"http://127.0.0.1:{port}" for port in ports), "token-of-the-test")


@pytest.fixture
def cluster(running, monkeypatch):
    """Afterwards the user's replica is the same one, got none of our requests, and is alone again."""
    monkeypatch.setenv("RAY_AUTH_TOKEN", running.token)
    before = running.call_app()
    yield running
    assert running.apps() == ["default"]
    assert running.call_app() == {"pid": before["pid"], "calls": before["calls"] + 1, "groups": ["theirs"]}


def test_serve_runs_behind_a_flaky_ingress_beside_the_users_app_and_keeps_the_token_secret(
    cli, store, data, cluster, monkeypatch
):
    monkeypatch.setenv("RAY_ADDRESS", f"http://127.0.0.1:{free_port()}")
    sizes = ["--kind", "latency", "--requests", "3", "--payload-requests", "1", "--revision", "before upgrade"]
    with flaky_ingress(cluster.address) as ingress:
        done = cli("bench", "serve", "--address", ingress, *sizes)
    run = only_run(store)
    assert {"http_10mb_p99_latency", "handle_choose_dispatch_p50_latency"} < metrics(store).keys()
    assert "gRPC servicer functions" in run["skipped"]["grpc"]
    assert (run["revision"], run["environment"]["backend"], run["environment"]["nodes"]) == (
        "before upgrade",
        "ray-jobs",
        2,
    )
    assert run["environment_id"] == fingerprint(this_machine() | {"backend": "ray-jobs"})
    assert "SUCCEEDED" in cluster.job_states().values()
    kept = b"".join(path.read_bytes() for path in data.rglob("*") if path.is_file())
    assert cluster.token not in done.stdout + done.stderr + str(run) + kept.decode("latin-1")


def test_killing_the_owner_stops_the_job_and_deletes_its_app(store, cluster):
    with flaky_ingress(cluster.address) as ingress, in_its_fourth_case(store, "--address", ingress) as owner:
        assert len(cluster.apps()) == 2
        [job] = [name for name, state in cluster.job_states().items() if state == "RUNNING"]
        owner.kill()
        wait_for(lambda: cluster.job_states()[job] == "STOPPED", "the job to stop")


def test_the_controller_is_sampled_at_its_target_and_too_high_a_one_is_skipped(cli, store, cluster, monkeypatch):
    monkeypatch.setenv("PERF_ASSETS_RAY_ADDRESS", cluster.address)
    cli("bench", "serve-controller", "--target", 2, "--target", 5000, "--samples", 2, "--settle-s", 0)
    found, run = metrics(store), only_run(store)
    assert found.keys() == {f"controller_{metric}_2_replicas" for metric in names.HEALTH}
    replicas = found["controller_actual_replicas_2_replicas"]
    assert (replicas["value"], replicas["std"], replicas["sample_size"]) == (2, 0, 2)
    assert "CPUs" in run["skipped"]["5000_replicas"]
    assert run["environment"]["other_serve_apps"] == 1


def test_placement_groups_need_no_custom_resource_and_leave_the_users_group(cli, store, cluster):
    cli("bench", "placement-groups", "--address", cluster.address, "--nodes", 2, "--groups", 6, "--launchers", 1)
    assert metrics(store)["avg_churn_create_time_ms"]["sample_size"] == 6
    assert only_run(store)["environment"]["bundle"] == {"CPU": 0.001}


def test_too_few_nodes_are_refused_before_any_group_waits(cli, cluster):
    done = cli("bench", "placement-groups", "--address", cluster.address, status=2)
    assert "needs 3 nodes that each have 0.1 CPU, and the cluster has 2" in done.stderr


def test_a_wrong_token_is_named_as_the_cause(cli, cluster, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "another")
    assert "Put it in RAY_AUTH_TOKEN" in cli("bench", "serve", "--address", cluster.address, status=2).stderr


def test_the_users_own_app_is_uploaded_and_measured(cli, store, cluster, tmp_path):
    arguments = [*manuals_app(tmp_path / "shop"), "--address", cluster.address, *UNHURRIED]
    assert "Give its folder as --app-dir" in cli(*arguments, status=2).stderr
    cli(*arguments, "--app-dir", tmp_path / "shop")
    assert metrics(store)["p50_latency"]["sample_size"] == 4


def test_an_app_that_cannot_start_is_deleted_and_its_cause_is_named(cli, cluster, tmp_path):
    arguments = [*manuals_app(tmp_path / "shop"), "--address", cluster.address, "--app-dir", tmp_path / "shop"]
    with (tmp_path / "shop/shop.py").open("a") as app:
        app.write("Prices.func_or_class.check_health = lambda _: open('weights.bin')")
    once = "--set", "Prices.num_replicas=1", "--set", "Prices.max_constructor_retry_count=1"
    cause = "The app did not start. Prices: FileNotFoundError: [Errno 2] No such file or directory: 'weights.bin'"
    assert cause in cli(*arguments, *once, status=3).stderr
