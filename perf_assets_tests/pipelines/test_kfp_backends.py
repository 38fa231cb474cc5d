import io
import json
import sys
import tarfile

import msgspec
import pytest

from perf_assets.benchmarks.pipelines import calls
from perf_assets.engines.kfp.backend import KfpBackend
from perf_assets.engines.kfp.options import KfpOptions
from perf_assets.engines.kfp.packages import unpack
from perf_assets.engines.kfp.replies import RunReply, read_run
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets_tests.pipelines.kfp_records import NEVER, at
from perf_assets_tests.pipelines.kfp_server import kfp_server
from perf_assets_tests.pipelines.kfp_state import DEVELOPMENT

TIMES = "SELECT DISTINCT status, queue_s, duration_s, task_count, task_time_s, outside_tasks_s, between_tasks_s"
KFP_1_SCRIPT = """
from kfp import dsl

@dsl.pipeline(name="greeting")
def greeting(who="world"):
    first = dsl.ContainerOp("hello", "busybox", ["echo", who])
    dsl.ContainerOp("goodbye", "busybox", ["echo", who]).after(first)
"""


def backend(server, python=None):
    return KfpBackend(KfpOptions(endpoint=server.url).connect(), "trial", python)


@pytest.fixture
def old_server():
    """Built-in workloads reach it without a compiler, which saves each test seconds."""
    with kfp_server("v1beta1") as running:
        yield running


@pytest.mark.parametrize("api", ["v2beta1", "v1beta1", "v1"])
@pytest.mark.slow
def test_one_workload_gives_the_same_rows_in_every_dialect(api, bench, rows):
    with kfp_server(api) as server:
        bench(backend(server), "chain:3", copies=4, workers=4)
    assert rows(f"{TIMES} FROM pipeline_runs") == [("succeeded", 2, 30, 3, 15, 15, 10)]
    # Tekton stamps its steps. Argo stamps only a pod's whole life.
    steps = ("steps", 3, 21) if api == "v1" else ("pod", 5, 15)
    joined = "pipeline_tasks JOIN pipeline_runs USING (pipeline_run_id)"
    assert rows(f"SELECT DISTINCT steps_source, steps_s, overhead_s FROM {joined}") == [steps]
    assert rows("SELECT task, count(*) FROM pipeline_tasks GROUP BY 1 ORDER BY 1") == [
        ("step", 4),
        ("step-2", 4),
        ("step-3", 4),
    ]
    assert server.count("POST", "/experiments") == 1
    assert server.state.is_empty
    if api == "v2beta1":
        spec = server.state.every_run[0]["spec"]
        last = spec["root"]["dag"]["tasks"]["step-3"]
        assert (last["dependentTasks"], last["cachingOptions"]) == (["step-2"], {"enableCache": False})
        assert spec["deploymentSpec"]["executors"]["exec-step"]["container"]["command"] == ["true"]


@pytest.mark.slow
def test_the_original_route_with_the_real_kfp_tekton_compiler(cli, kfp_tekton_python, rows, tmp_path):
    (tmp_path / "greet.py").write_text(KFP_1_SCRIPT)
    (tmp_path / "list.yaml").write_text("pipeline_scripts: [{path: greet.py, copies: 2, parameters: {who: you}}]")
    with kfp_server("v1", release="1.7.1", prefix="/pipeline") as server:
        route = ["--backend", "kfp-tekton", "--kfp-tekton-python", kfp_tekton_python, "--endpoint", server.url]
        cli("bench", "pipelines", tmp_path / "list.yaml", "fan-out:2", *route, "--workers", 4)
    assert rows("SELECT backend, name, status, task_count, compile_s > 0 FROM pipeline_runs ORDER BY name") == [
        ("kfp-tekton", name, "succeeded", tasks, True)
        for name, tasks in (("fan-out-2-1", 3), ("fan-out-2-2", 3), ("greet-1", 2), ("greet-2", 2))
    ]
    assert rows("SELECT versions ->> 'kfp-tekton' FROM benchmark_runs") == [("1.9.3",)]
    run = next(each for each in server.state.every_run if each["name"].startswith("greet"))
    assert run["request"]["pipeline_spec"]["parameters"] == [{"name": "who", "value": "you"}]
    assert run["spec"]["apiVersion"] == "tekton.dev/v1beta1"
    tasks = run["spec"]["spec"]["pipelineSpec"]["tasks"]
    assert [each["taskSpec"]["metadata"]["labels"]["pipelines.kubeflow.org/cache_enabled"] for each in tasks] == [
        "false"
    ] * 2


@pytest.mark.slow
def test_after_a_compile_error_nothing_is_submitted(bench, old_server, kfp_tekton_python, tmp_path):
    (tmp_path / "bad.py").write_text(KFP_1_SCRIPT + "    raise ValueError('no good')")
    with pytest.raises(BadInputError, match=r"bad\.py does not compile: line 8: ValueError: no good"):
        bench(backend(old_server, kfp_tekton_python), "no-op", tmp_path / "bad.py")
    assert not old_server.state.every_run


@pytest.mark.parametrize("python", [sys.executable, "/no/such/python"], ids=["without it", "missing"])
def test_an_interpreter_without_the_compiler(bench, old_server, python):
    with pytest.raises(BadInputError, match=r"cannot load the compiler.*pip install kfp-tekton==1\.9\.3"):
        bench(backend(old_server, python), "no-op")


def test_every_submitted_run_gets_a_row_whatever_its_end(bench, old_server, rows):
    state = old_server.state
    state.fails = lambda name: name.startswith("no-op-2")

    def interfere(request):
        if request[:2] == ("POST", "/runs"):
            state.run_s = 1e9 if old_server.count("POST", "/runs") > 3 else 0
            return 500 if old_server.count("POST", "/runs") == 3 else None
        if request[:2] == ("GET", "/runs") and len(state.every_run) == 3:
            state.runs.pop(state.every_run[2]["id"], None)
        return None

    old_server.fault = interfere
    with pytest.raises(RunFailedError, match="4 of 5 runs did not succeed"):
        bench(backend(old_server), "no-op", copies=5, timeout_s=2)
    assert rows("SELECT status, duration_s FROM pipeline_runs ORDER BY name") == [
        ("succeeded", 10),
        ("failed", 10),
        ("failed", None),
        ("cancelled", None),
        ("timed_out", None),
    ]
    assert state.every_run[-1]["terminated"]


def test_a_pipeline_that_the_server_refuses_is_not_sent_again(bench, old_server, rows):
    old_server.fault = lambda request: 400 if request[:2] == ("POST", "/runs") else None
    with pytest.raises(BadInputError, match=r"refuses the pipeline no-op.*with 400"):
        bench(backend(old_server), "no-op", copies=100)
    assert rows("SELECT name, status FROM pipeline_runs") == [("no-op-1", "failed")]
    assert old_server.state.is_empty


def test_brief_trouble_is_ridden_out_but_a_lost_login_ends_the_wait(bench, old_server, rows, monkeypatch):
    monkeypatch.setattr(calls, "RETRY_PAUSES_S", (0, 0))
    faults = iter([503, 503, None, 401])
    old_server.fault = lambda request: next(faults, None) if request[:2] == ("GET", "/runs") else None
    with pytest.raises(RunFailedError, match="with 401"):
        bench(backend(old_server), "no-op", copies=3)
    assert rows("SELECT status FROM pipeline_runs ORDER BY name") == [("succeeded",), ("running",)]
    assert old_server.state.is_empty


def test_an_experiment_that_was_there_keeps_its_runs(bench, old_server):
    state = old_server.state
    experiment = state.add(state.experiments, name="trial", description="Ours.")
    bench(backend(old_server), "no-op", keep=True)
    bench(backend(old_server), "no-op")
    assert (list(state.experiments.values()), list(state.runs.values())) == ([experiment], state.every_run[:1])


@pytest.fixture
def two_tasks(tmp_path):
    tasks = {"a": {"componentRef": {"name": "a"}}, "b": {"componentRef": {"name": "b"}, "dependentTasks": ["a"]}}
    (tmp_path / "p.yaml").write_text(json.dumps({"components": {"a": {}, "b": {}}, "root": {"dag": {"tasks": tasks}}}))
    return tmp_path / "p.yaml"


@pytest.mark.parametrize("apis", [("v2beta1",), ("v2beta1", "v1beta1")], ids=" and ".join)
def test_a_task_has_its_executors_times_even_if_they_are_stored_after_the_runs_end(apis, bench, two_tasks, rows):
    with kfp_server(*apis) as server:
        server.state.stale_reads = 2
        bench(backend(server), two_tasks)
    assert rows("SELECT task, status, duration_s, controller_s, is_critical FROM pipeline_tasks ORDER BY 1") == [
        ("a", "succeeded", 5, 3, True),
        ("b", "succeeded", 5, 5, True),
    ]
    assert rows("SELECT task_time_s, overhead_s, critical_notice_s FROM pipeline_runs") == [(10, 10, 2)]


def test_tasks_that_are_never_stored_as_ended_are_not_counted_as_no_time(bench, two_tasks, rows, caplog):
    with kfp_server("v2beta1") as server:
        server.state.stale_reads = 1000
        bench(backend(server), two_tasks)
    assert rows("SELECT status, task_time_s, overhead_s FROM pipeline_runs") == [("succeeded", None, None)]
    assert rows("SELECT status FROM pipeline_tasks ORDER BY task") == [("succeeded",), ("unknown",)]
    assert "has not stored the last tasks" in caplog.text


def test_the_development_lines_tasks_are_read_page_by_page(bench, two_tasks, rows):
    with kfp_server("v2beta1", release=DEVELOPMENT) as server:
        server.state.stale_reads, server.state.largest_page = 1, 2
        bench(backend(server), two_tasks)
    assert rows("SELECT task, steps_source, steps_s FROM pipeline_tasks") == [("a", "task", 7), ("b", "task", 7)]
    assert rows("SELECT duration_s, overhead_s FROM pipeline_runs") == [(22, 8)]


def test_a_server_that_gives_no_tasks_is_named_once(bench, two_tasks, rows, caplog):
    with kfp_server("v2beta1") as server:
        server.state.has_tasks = False
        bench(backend(server), two_tasks, copies=3)
    assert caplog.text.count("gives no tasks") == 1
    assert rows("SELECT DISTINCT status, task_count, overhead_s FROM pipeline_runs") == [("succeeded", None, None)]


@pytest.mark.parametrize("api", ["v2beta1", "v1beta1"])
def test_following_lists_only_the_runs_that_are_awaited(api, bench, two_tasks, monkeypatch):
    monkeypatch.setattr("perf_assets.engines.kfp.client.MOST_IDS", 2)
    with kfp_server(api) as server:
        bench(backend(server), two_tasks, copies=10, workers=5, keep=True)
    assert [run["listed_as_ended"] for run in server.state.every_run] == [1] * 10


def test_a_port_forwards_new_port_starts_no_new_series(bench, rows):
    with kfp_server("v1beta1") as first, kfp_server("v1beta1") as second:
        bench(backend(first), "no-op")
        bench(backend(second), "no-op")
    assert rows("SELECT count(*), count(DISTINCT environment_id) FROM benchmark_runs") == [(2, 1)]


@pytest.mark.parametrize(("release", "is_old"), [("1.7.1", True), ("1.9.2", False)])
def test_kfp_tekton_gets_a_name_and_the_version_that_it_takes(release, is_old, bench, tmp_path):
    limits = {"limits": {"cpu": "1"}}
    pipeline = {"tasks": [{"name": "a", "taskSpec": {"steps": [{"name": "main", "computeResources": limits}]}}]}
    spec = {"pipelineSpec": pipeline, "taskRunTemplate": {"serviceAccountName": "runner"}}
    run = {"apiVersion": "tekton.dev/v1", "kind": "PipelineRun", "metadata": {"generateName": "build-"}, "spec": spec}
    (tmp_path / "run.yaml").write_text(json.dumps(run))
    with kfp_server("v1", release=release) as server:
        bench(backend(server), tmp_path / "run.yaml", "no-op")
    sent = server.state.every_run[0]["spec"]
    [step] = sent["spec"]["pipelineSpec"]["tasks"][0]["taskSpec"]["steps"]
    assert (sent["metadata"]["name"], sent["apiVersion"]) == ("build", "tekton.dev/v1" + "beta1" * is_old)
    assert step["resources" if is_old else "computeResources"] == limits
    assert (sent["spec"] if is_old else sent["spec"]["taskRunTemplate"])["serviceAccountName"] == "runner"


def reply(**fields):
    return msgspec.convert({"created_at": at(0), **fields}, RunReply)


@pytest.mark.parametrize(
    ("fields", "status", "duration_s"),
    [
        ({"state": "RUNNING", "finished_at": NEVER}, "running", None),
        ({"state": "SUCCEEDED", "finished_at": NEVER}, "succeeded", None),
        ({"state": "CANCELED", "finished_at": at(5)}, "cancelled", 5),
        ({"state": "FAILED", "finished_at": at(5), "state_history": [{"state": "CANCELING"}]}, "cancelled", 5),
        ({"status": "Cancelled", "finished_at": NEVER}, "running", None),
        ({"status": "PipelineRunTimeout", "finished_at": at(5)}, "timed_out", 5),
        ({"status": "PipelineValidationFailed", "finished_at": at(5)}, "failed", 5),
    ],
)
def test_the_states_of_every_dialect(fields, status, duration_s):
    run = read_run(reply(**fields), {})
    assert (run.status, run.duration_s) == (status, duration_s)


def test_a_kfp_2_task_has_its_attempts_and_none_of_the_engines_own_nodes():
    nodes = [("root", 0, 9, "SUCCEEDED"), ("a-driver", 0, 1, "SUCCEEDED"), ("a", 2, 9, "SUCCEEDED")]
    nodes += [("executor(1)", 6, 9, "SUCCEEDED"), ("executor(0)", 2, 4, "FAILED"), ("executor", 2, 9, "SUCCEEDED")]
    details = [
        {"display_name": name, "start_time": at(a), "end_time": at(b), "state": state} for name, a, b, state in nodes
    ]
    run = read_run(
        reply(state="SUCCEEDED", finished_at=at(9), run_details={"task_details": details}), {"a": (), "b": ()}
    )
    assert [(each.task, each.attempt, each.status, each.duration_s) for each in run.tasks] == [
        ("a", 1, "failed", 2),
        ("a", 2, "succeeded", 3),
        ("b", 1, "skipped", None),
    ]


def test_pods_that_cannot_be_told_apart_say_so_and_a_cached_task_is_skipped():
    nodes = [("a", 2, 12, "SUCCEEDED"), ("b", 2, 12, "SUCCEEDED"), ("c", 13, 13, "SUCCEEDED")]
    nodes += [("executor", 2, 4, "SUCCEEDED"), ("executor", 2, 9, "SUCCEEDED"), ("executor", 13, 13, "SKIPPED")]
    details = [
        {"display_name": name, "start_time": at(a), "end_time": at(b), "state": state} for name, a, b, state in nodes
    ]
    ended = reply(state="SUCCEEDED", finished_at=at(13), run_details={"task_details": details})
    a, b, c = read_run(ended, dict.fromkeys("abc")).tasks
    assert ({a.duration_s, b.duration_s}, c.status) == ({2, 7}, "skipped")
    assert all("does not say which pod" in each.reason for each in (a, b))


def test_a_run_with_its_tasks_in_full_view_and_one_of_them_cached():
    kinds = [("loop", "LOOP", "SUCCEEDED"), ("a", "RUNTIME", "SUCCEEDED"), ("b", "RUNTIME", "CACHED")]
    tasks = [{"name": a, "type": b, "state": c, "create_time": at(1), "end_time": at(4)} for a, b, c in kinds]
    run = read_run(reply(state="SUCCEEDED", finished_at=at(5), tasks=tasks), {})
    assert [(each.task, each.status, each.reason, each.duration_s) for each in run.tasks] == [
        ("a", "succeeded", "SUCCEEDED", 3),
        ("b", "skipped", "CACHED", None),
    ]


def test_kfps_own_golden_replies_are_read(shared):
    files = [shared / "data/pipelines/kfp-golden" / f"run_{name}.json" for name in ("completed", "failed")]
    replies = [msgspec.json.decode(file.read_bytes(), type=RunReply) for file in files]
    assert [read_run(each, {}).status for each in replies] == ["succeeded", "failed"]


def test_a_package_can_be_an_archive():
    archive, content = io.BytesIO(), json.dumps({"kind": "Workflow"}).encode()
    with tarfile.open(fileobj=archive, mode="w:gz") as tarred:
        member = tarfile.TarInfo("pipeline.yaml")
        member.size = len(content)
        tarred.addfile(member, io.BytesIO(content))
    assert unpack(archive.getvalue(), "p.tar.gz") == [{"kind": "Workflow"}]
    with pytest.raises(BadInputError, match=r"p\.tar\.gz is a damaged archive"):
        unpack(archive.getvalue()[:40], "p.tar.gz")
