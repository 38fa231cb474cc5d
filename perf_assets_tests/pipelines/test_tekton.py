"""Against a real kube-apiserver and etcd, with Tekton's own CRDs."""

import json
import re
import shlex
import signal
import socket
import statistics
import threading
import uuid
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from kubernetes.config import incluster_config

from perf_assets.benchmarks.pipelines.selection import select_pipelines
from perf_assets.engines.http import Http
from perf_assets.engines.tekton import access, client, informer
from perf_assets.engines.tekton.backend import TektonBackend
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets_tests.breakage.breaking import break_benchmark
from perf_assets_tests.kubernetes import UNPRIVILEGED_USER, kubernetes_cluster
from perf_assets_tests.pipelines.controller import controlling
from perf_assets_tests.pipelines.reconciler import reconciling
from perf_assets_tests.support import ROOT, free_port, wait_for

pytestmark = pytest.mark.slow

TIMES = "status, queue_s, duration_s, task_count, task_time_s, outside_tasks_s, between_tasks_s"
STEPS = {"steps": [{"name": "main", "image": "busybox"}]}


@pytest.fixture(scope="module")
def bare_cluster(tmp_path_factory):
    """With what connecting raised before the CRDs were installed."""
    with kubernetes_cluster(tmp_path_factory.mktemp("kubernetes")) as cluster:
        with pytest.raises(RunFailedError) as refused:
            client.connect(str(cluster.kubeconfig))
        yield cluster, refused.value


@pytest.fixture(scope="module")
def cluster(shared, bare_cluster):
    bare_cluster[0].install_crds(shared / "specs" / "tekton")
    return bare_cluster[0]


@pytest.fixture
def namespace(cluster):
    cluster.kubectl("create", "namespace", name := f"test-{uuid.uuid4().hex[:8]}")
    return name


@pytest.fixture
def controller(cluster, namespace):
    with reconciling(cluster, namespace) as reconciler:
        yield reconciler


@pytest.fixture
def tekton(cluster, namespace):
    return lambda **options: TektonBackend(client.connect(str(cluster.kubeconfig), namespace=namespace, **options))


@pytest.fixture
def run_file(tmp_path):
    def write(*tasks, name="mine", **spec):
        chain = [{"name": task, "taskSpec": STEPS, "runAfter": list(tasks[:n][-1:])} for n, task in enumerate(tasks)]
        run = {"apiVersion": "tekton.dev/v1", "kind": "PipelineRun", "metadata": {"name": "fixed"}}
        (file := tmp_path / f"{name}.yaml").write_text(
            yaml.safe_dump(run | {"spec": {"pipelineSpec": {"tasks": chain}, **spec}})
        )
        return file

    return write


def test_the_command_needs_only_the_documented_rights(cli, cluster, namespace, controller, rows):
    for plural, verbs in (("pipelineruns", "create,list,watch,patch,delete"), ("taskruns", "list,watch")):
        cluster.kubectl("-n", namespace, "create", "role", plural, f"--verb={verbs}", f"--resource={plural}.tekton.dev")
        cluster.kubectl(
            "-n", namespace, "create", "rolebinding", plural, f"--role={plural}", f"--user={UNPRIVILEGED_USER}"
        )
    where = ["--kubeconfig", cluster.unprivileged_kubeconfig, "--namespace", namespace]
    done = cli("bench", "pipelines", "chain:3", "fan-out:4", "--backend", "tekton", "--workers", 4, *where)
    assert "may not list and watch pods" in done.stderr
    assert rows("SELECT DISTINCT pipeline, overhead_s, watch_overhead_s FROM pipeline_runs ORDER BY 1") == [
        ("chain-3", 13, None),
        ("fan-out-4", 9, None),
    ]
    assert rows(f"SELECT pipeline, count(*), {TIMES} FROM pipeline_runs GROUP BY ALL ORDER BY 1") == [
        ("chain-3", 2, "succeeded", 4, 22, 3, 15, 7, 4),
        ("fan-out-4", 2, "succeeded", 4, 15, 5, 25, 5, 2),
    ]
    assert rows("SELECT revision, environment ->> 'backend' FROM benchmark_runs") == [("test-release", "tekton")]
    assert cluster.unprivileged_token not in str(rows("FROM benchmark_runs") + rows("FROM lineage"))
    assert controller.runs() == []


@pytest.mark.parametrize("api_version", ["v1", "v1beta1"])
def test_a_workloads_tasks_are_valid_in_both_versions(cluster, tekton, api_version):
    """The server does not check an inline pipeline, but does check the same as a Pipeline."""
    [(run, _)] = tekton(api_version=api_version).compile(select_pipelines(["fan-out:2"]).pipelines)
    spec = run["spec"]["pipelineSpec"]
    for kind, body in (("Pipeline", spec), ("Task", spec["tasks"][0]["taskSpec"])):
        manifest = yaml.safe_dump(run | {"kind": kind, "spec": body})
        assert (
            "created"
            in cluster.kubectl("create", "--dry-run=server", "--validate=strict", "-f-", stdin=manifest).stdout
        )


def test_v1beta1(bench, tekton, controller, rows):
    bench(tekton(api_version="v1beta1"), "no-op")
    assert rows(f"SELECT {TIMES} FROM pipeline_runs") == [("succeeded", 4, 8, 1, 5, 3, 0)]


def test_a_file_with_retried_custom_failed_and_skipped_tasks(bench, tekton, controller, run_file, rows):
    with pytest.raises(RunFailedError, match="mine-1 failed"):
        bench(tekton(), run_file("retry", "custom", "fail", "skip"))
    assert rows("SELECT task, kind, attempt, status, duration_s FROM pipeline_tasks ORDER BY started_at") == [
        ("retry", "task", 1, "failed", 5),
        ("retry", "task", 2, "succeeded", 5),
        ("custom", "custom", 1, "succeeded", 5),
        ("fail", "task", 1, "failed", 5),
        ("skip", "task", 1, "skipped", None),
    ]
    assert rows(f"SELECT {TIMES} FROM pipeline_runs") == [("failed", 4, 28, 3, 20, 8, 5)]


def test_a_delay_of_150_ms_between_tasks_is_measured_within_30_ms(bench, cluster, namespace, tekton, rows):
    with controlling(cluster, namespace, delay_s=0.15, pod_start_s=0.05, step_s=0.1) as controller:
        bench(tekton(), "chain:2", copies=7)
    measured = dict(rows("SELECT pipeline_run_id, watch_between_tasks_s FROM pipeline_runs"))
    # A busy machine lengthens the delay itself, so each is also held against what the controller really took.
    assert statistics.median(abs(measured[run] - gap) for run, [gap] in controller.gaps.items()) < 0.03
    assert min(abs(seconds - 0.15) for seconds in measured.values()) < 0.03
    [(pod_start, steps)] = rows("SELECT median(watch_pod_start_s), median(watch_steps_s) FROM pipeline_tasks")
    assert 0.04 < pod_start < steps < 0.3
    phases = " + ".join(f"watch_critical_{phase}_s" for phase in ("controller", "pod_start", "steps", "notice"))
    assert rows(f"SELECT bool_and(abs({phases} - watch_duration_s) < 0.003) FROM pipeline_runs") == [(True,)]


def test_the_manuals_walk_through(cli, cluster, namespace, server, shared, rows, data, tmp_path, monkeypatch):
    server.files["/metrics"] = (shared / "data/pipelines/tekton-controller/metrics.txt").read_bytes()
    monkeypatch.setenv("KUBECONFIG", str(cluster.write_kubeconfig(tmp_path / "config", cluster.admin_token, namespace)))
    monkeypatch.chdir(tmp_path)
    walk_through = (ROOT / "docs" / "pipelines.md").read_text().partition("\n## Reference")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", walk_through, re.DOTALL)).replace("\\\n", "")
    said = ""
    # The controller's one worker needs 0.2 s for a task, and so can do at most 100 runs of chain:3 in a minute.
    with controlling(cluster, namespace, delay_s=0.2, step_s=0.3):
        for program, *arguments in map(shlex.split, script.replace("localhost:9090", server.url).splitlines()):
            if program == "perf-assets":
                said += cli(*arguments).stderr
            elif "port-forward" not in arguments:
                Path(arguments[-1]).write_text(cluster.kubectl("-n", namespace, *arguments[:-2]).stdout)
    assert re.search(r"chain-3: [\d.]+ s of [\d.]+ s is overhead \(watch clock\)", said)
    assert "Saturates between" in said
    loads = rows("SELECT level, runs_per_minute, overhead_s, is_saturated FROM pipeline_loads ORDER BY concurrency")
    assert [level for level, *_ in loads] == ["c1", "c4", "c8"]
    assert loads[0][1] < loads[-1][1] <= 100
    assert (loads[0][2] < loads[-1][2], loads[0][3], loads[-1][3]) == (True, False, True)
    figures = "max(cpu_cores) > 0, min(memory_mb) > 10, count(queue_depth) > 1, max(request_latency_ms) > 0"
    assert rows(f"SELECT {figures} FROM pipeline_servers WHERE server = 'apiserver'") == [(True,) * 4]
    assert {"load.svg", "servers.svg", "breakdown.svg"} < {file.name for file in data.glob("charts/pipelines/*/*")}
    assert "being noticed" in (tmp_path / "timeline.svg").read_text()
    assert rows("SELECT count(overhead_s) FROM pipeline_runs WHERE run_id LIKE 'tekton-%'") == [(2,)]


def test_the_revision_is_tektons_own_version(bench, cluster, tekton, controller, rows):
    cluster.kubectl("create", "namespace", "openshift-pipelines")
    info = ["-n", "openshift-pipelines", "configmap", "pipelines-info"]
    cluster.kubectl("create", *info, "--from-literal=version=v1.15.0")
    try:
        bench(tekton(), "no-op")
    finally:
        cluster.kubectl("delete", *info)
    [(revision, environment)] = rows("SELECT revision, environment FROM benchmark_runs")
    assert revision == "v1.15.0"
    assert json.loads(environment) == {"backend": "tekton", "server": "localhost", "cluster": "test"}


def test_a_pipeline_and_task_beside_the_run_are_inlined(bench, tekton, controller, tmp_path):
    def document(kind, spec):
        return {"apiVersion": "tekton.dev/v1", "kind": kind, "metadata": {"name": "it"}, "spec": spec}

    documents = [
        document("Task", STEPS),
        document("Pipeline", {"tasks": [{"name": "a", "taskRef": {"name": "it"}}]}),
        document("PipelineRun", {"pipelineRef": {"name": "it"}, "status": "Cancelled"}),
    ]
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(documents))
    bench(tekton(), tmp_path / "all.yaml", parameters={"size": "3"})
    [run] = controller.seen.values()
    tasks = [{"name": "a", "taskSpec": STEPS}]
    assert run["spec"] == {"pipelineSpec": {"tasks": tasks}, "params": [{"name": "size", "value": "3"}]}


def test_a_misspelt_field_is_refused_before_any_run(bench, tekton, controller, run_file):
    with pytest.raises(BadInputError, match=r'mine\.yaml cannot run.*unknown field "spec\.timeuots"'):
        bench(tekton(), "no-op", run_file("a", timeuots={}), keep=True)
    assert controller.runs() == []


def test_a_misspelt_namespace(bench, cluster):
    with pytest.raises(BadInputError, match='namespaces "nowhere" not found'):
        bench(TektonBackend(client.connect(str(cluster.kubeconfig), namespace="nowhere")), "no-op")


def test_a_run_past_its_deadline_is_cancelled_and_others_runs_are_left(bench, tekton, controller, run_file, rows):
    bench(tekton(), "no-op", keep=True)
    with pytest.raises(RunFailedError, match="timed out"):
        bench(tekton(), run_file("forever"), timeout_s=0.5, keep=True)
    wait_for(lambda: controller.cancelled, "the order to cancel")
    bench(tekton(), "no-op")
    assert len(controller.runs()) == 2
    assert rows("SELECT status FROM pipeline_runs WHERE pipeline = 'mine'") == [("timed_out",)]


def test_a_run_that_someone_deletes_ends_the_wait(bench, tekton, controller, run_file, rows):
    def delete():
        controller.call("DELETE", f"pipelineruns/{next(iter(wait_for(lambda: controller.seen, 'the run')))}")

    threading.Thread(target=delete).start()
    with pytest.raises(RunFailedError, match="deleted before it ended"):
        bench(tekton(), run_file("forever"))


def test_many_runs_are_followed_by_three_lists_and_three_watches(bench, tekton, controller, monkeypatch, rows):
    backend, methods, send = tekton(), [], Http._open
    monkeypatch.setattr(Http, "_open", lambda self, method, *rest: methods.append(method) or send(self, method, *rest))
    monkeypatch.setattr(client, "WATCH_S", 600)
    monkeypatch.setattr("perf_assets.engines.tekton.backend.CATCH_UP_S", 60)
    bench(backend, "no-op", copies=30, workers=30, keep=True)
    assert (methods.count("POST"), methods.count("GET")) == (1 + 30, 6)  # The first is the dry run.
    assert rows("SELECT count(*) FROM pipeline_runs WHERE task_time_s = 5") == [(30,)]


def test_a_watch_that_ends_or_breaks_is_taken_up_again(bench, cluster, namespace, tekton, monkeypatch):
    monkeypatch.setattr(client, "WATCH_S", 1)
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    watch, positions = client.TektonClient.watch, iter(["not-a-version"] * 3)
    monkeypatch.setattr(
        client.TektonClient, "watch", lambda self, *where: watch(self, *where[:2], next(positions, where[2]))
    )
    with reconciling(cluster, namespace, run_s=1.5) as controller:
        bench(tekton(), "no-op", copies=5, workers=5)
        assert (len(controller.seen), controller.runs()) == (5, [])


def test_a_server_that_goes_away_ends_the_wait(bench, tekton, run_file, monkeypatch, rows):
    monkeypatch.setattr(client, "WATCH_S", 1)
    monkeypatch.setattr(informer, "PAUSES_S", (0, 0))
    backend = tekton()
    submit, http = backend.submit, backend._client.http

    def submit_and_lose_the_server(*arguments):
        submitted = submit(*arguments)
        http._pool = type(http._pool)("127.0.0.1", free_port())
        return submitted

    backend.submit = submit_and_lose_the_server
    with pytest.raises(RunFailedError, match="cannot be reached"):
        bench(backend, run_file("forever"))
    assert rows("SELECT status FROM pipeline_runs") == [("running",)]


def test_ctrl_c_keeps_the_rows_and_removes_the_runs(started, cluster, namespace, controller, run_file, rows):
    where = ["--backend", "tekton", "--kubeconfig", cluster.kubeconfig, "--namespace", namespace]
    with started("bench", "pipelines", run_file("forever"), "--copies", 3, "--workers", 2, *where) as command:
        wait_for(lambda: len(controller.seen) == 2, "both runs", 120)
        command.send_signal(signal.SIGINT)
        assert "Interrupted" in command.communicate(timeout=60)[1]
    assert rows("SELECT status FROM pipeline_runs") == [("cancelled",)] * 2
    assert controller.runs() == []


def test_a_broken_benchmark_leaves_no_runs(store, cluster, namespace, controller):
    where = ["--backend", "tekton", "--kubeconfig", cluster.kubeconfig, "--namespace", namespace]
    break_benchmark(store, ["bench", "pipelines", "no-op", "--copies", 8, *where], 4, lambda: not controller.runs())


def test_inside_a_pod_its_account_and_namespace_are_used(cluster, monkeypatch, tmp_path):
    (tmp_path / "token").write_text(cluster.admin_token)
    (tmp_path / "namespace").write_text("the-pods-own")
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(cluster.ca_file))
    monkeypatch.setattr(access, "POD_NAMESPACE", tmp_path / "namespace")
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", cluster.url.rpartition(":")[2])
    connected = client.connect()
    assert (connected.namespace, connected.version) == ("the-pods-own", "v1")


def test_no_crds(bare_cluster):
    assert "has no Tekton CRDs" in str(bare_cluster[1])


def test_401_403_unreachable_and_silent(bench, cluster, namespace, tmp_path):
    with pytest.raises(RunFailedError, match=r"with 401.*Log in"):
        client.connect(str(cluster.write_kubeconfig(tmp_path / "expired", "an-expired-token")))
    with pytest.raises(RunFailedError, match=r"with 403.*cannot create resource.*--namespace"):
        bench(TektonBackend(client.connect(str(cluster.unprivileged_kubeconfig), namespace=namespace)), "no-op")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port, message in ((free_port(), "cannot be reached"), (silent.getsockname()[1], "did not answer")):
            elsewhere = replace(cluster, url=f"https://127.0.0.1:{port}").write_kubeconfig(tmp_path / "other", "token")
            with pytest.raises(RunFailedError, match=message):
                client.connect(str(elsewhere), timeout_s=0.5)
