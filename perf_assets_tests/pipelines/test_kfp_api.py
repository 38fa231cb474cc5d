import json

import pytest

from perf_assets.benchmarks.kfp_api import suite
from perf_assets.benchmarks.kfp_api.charts import api_charts
from perf_assets.benchmarks.pipelines.workloads import Workload
from perf_assets.benchmarks.recorder import recording
from perf_assets.engines.kfp.api_server import ApiServer
from perf_assets.engines.kfp.options import KfpOptions
from perf_assets.engines.kfp.packages import argo_workflow
from perf_assets.errors import RunFailedError
from perf_assets.store import Provenance
from perf_assets_tests.pipelines.kfp_server import DROP, HANG, kfp_server
from perf_assets_tests.support import wait_for

SPEC = {
    "components": {"comp-a": {"executorLabel": "exec-a"}},
    "root": {
        "dag": {"tasks": {"a": {"componentRef": {"name": "comp-a"}, "cachingOptions": {"enableCache": True}}}},
        "inputDefinitions": {"parameters": {"size": {"parameterType": "NUMBER_INTEGER", "isOptional": True}}},
    },
}


@pytest.fixture
def pipeline(tmp_path):
    (tmp_path / "p.yaml").write_text(json.dumps(SPEC))
    return str(tmp_path / "p.yaml")


@pytest.fixture
def measure(store, pipeline, monkeypatch):
    monkeypatch.setattr(suite, "FIRST_POLL_S", 0.01)

    def run(server, location=pipeline, parameters=None, timeout_s=30, namespace=None, **sizes):
        client = KfpOptions(endpoint=server.url, timeout_s=timeout_s, namespace=namespace).connect()
        load = {"runs": 3, "warmup": 0, "concurrency": [1], "history": [], "run_timeout_s": 60} | sizes
        with recording(store, Provenance("kfp_api", ""), "kfp-api", None, {}) as recorder:
            api = ApiServer(client, location, parameters or {}, "busybox")
            suite.run_kfp_api(recorder, api, suite.Load(**load))

    return run


@pytest.fixture
def samples(rows):
    """By name, how many values and how many errors."""
    counts = "SELECT name, count(value), count(error) FROM benchmark_samples GROUP BY name"
    return lambda: {name: (values, errors) for name, values, errors in rows(counts)}


def on(method, path, faults):
    remaining = iter(faults)
    return lambda request: next(remaining, None) if request[:2] == (method, path) else None


@pytest.mark.parametrize("api", ["v2beta1", "v1beta1", "v1"])
def test_every_dialect_is_measured_and_left_as_found(api, measure, samples, rows, pipeline):
    with kfp_server(api, prefix="/pipeline") as server:
        server.state.multi_user, server.state.largest_page = True, 2
        location = pipeline if api == "v2beta1" else "no-op"
        measure(server, location, namespace="team", warmup=2, concurrency=[1, 4], history=[5])
    assert server.state.is_empty
    assert len(server.state.every_run) == 2 + 3 + 4 + 5
    for call in ("create_run", "get_new_run", "get_run", "list_runs", "delete_run"):
        assert (samples()[f"{call}_c1_latency"], samples()[f"{call}_c4_latency"]) == ((3, 0), (4, 0))
    assert samples()["list_runs_history_5_latency"] == (10, 0)
    metrics = dict(rows("SELECT name, value FROM benchmark_metrics"))
    assert [metrics[name] for name in ("runs_succeeded", "runs_failed", "run_duration", "run_queue")] == [7, 0, 10, 2]
    assert 0 < metrics["get_run_c4_p50_latency"] <= metrics["get_run_c4_p99_latency"]
    assert rows("SELECT revision, status, environment ->> 'api' FROM benchmark_runs") == [
        (server.state.release, "succeeded", api)
    ]


@pytest.mark.slow
def test_the_command_runs_a_signed_url_uncached_and_keeps_no_signature(cli, server, data, store):
    server.files["/p.yaml"] = json.dumps(SPEC).encode()
    url = f"{server.url}/p.yaml?signature=open-sesame"
    done = cli("bench", "kfp-api", url, "--endpoint", server.url, "--param", "size=3", "--runs", 2, "--history", "2,4")
    assert "create_run_c4_p95_latency" in done.stdout
    run = server.state.every_run[0]
    assert run["request"]["runtime_config"] == {"parameters": {"size": 3}}
    assert run["spec"]["root"]["dag"]["tasks"]["a"]["cachingOptions"] == {"enableCache": False}
    assert not [file for file in data.rglob("*") if file.is_file() and b"open-sesame" in file.read_bytes()]
    [svg] = [file.read_text() for file in data.glob("charts/kfp-api/*/*.svg")]
    titles = ("Create run latency", "Get run latency", "Delete run latency", "Run durations", "Final states")
    assert all(title in svg for title in (*titles, "Latency under load", "List latency as history grows"))


def test_an_argo_workflow_is_run_uncached_with_its_parameters(measure, tmp_path):
    workflow = argo_workflow(Workload.named("no-op"))
    workflow["spec"]["arguments"] = {"parameters": [{"name": "data-root"}]}
    (tmp_path / "w.yaml").write_text(json.dumps(workflow))
    with kfp_server("v1beta1") as server:
        measure(server, str(tmp_path / "w.yaml"), {"data-root": "/data"}, runs=1)
    [run] = server.state.every_run
    assert run["request"]["pipeline_spec"] == {"parameters": [{"name": "data-root", "value": "/data"}]}
    assert run["spec"]["spec"]["templates"][1]["metadata"]["labels"] == {
        "pipelines.kubeflow.org/enable_caching": "false"
    }


def test_a_failed_call_is_counted_and_never_repeated(measure, server, samples):
    server.fault = on("POST", "/runs", [None, 503, DROP, None, HANG])
    measure(server, runs=6, timeout_s=1)
    assert server.count("POST", "/runs") == 6
    assert samples()["create_run_c1_latency"] == (3, 3)
    assert server.state.is_empty, "runs whose replies were lost are removed too"


def test_a_run_whose_timed_get_fails_keeps_its_final_state(measure, server, samples, rows):
    faults = iter([None] * 3 + [503])
    server.fault = lambda request: next(faults, None) if request[0] == "GET" and "/runs/" in request[1] else None
    measure(server)
    assert samples()["get_run_c1_latency"] == (2, 1)
    assert rows("SELECT value FROM benchmark_metrics WHERE name = 'runs_succeeded'") == [(3,)]


def test_failed_runs_are_counted_apart(measure, server, rows, store):
    server.state.fails = lambda name: name.startswith("c1-0")
    measure(server)
    found = rows(
        "SELECT name, value, sample_size FROM benchmark_metrics WHERE name SIMILAR TO 'runs_.*|.*run_duration'"
    )
    assert {
        ("runs_succeeded", 2, 1),
        ("runs_failed", 1, 1),
        ("run_duration", 10, 2),
        ("failed_run_duration", 10, 1),
    } < set(found)
    states = api_charts(store.connect().sql("FROM benchmark_samples").df()).concat[4].data
    assert states.to_numpy().tolist() == [["succeeded", 2], ["failed", 1], ["cancelled", 0], ["timed_out", 0]]


def test_runs_that_never_end_are_stopped_at_the_deadline(measure, server, rows):
    server.state.run_s = 1e9
    with pytest.raises(RunFailedError, match=r"No run succeeded \(final states: timed_out\)"):
        measure(server, run_timeout_s=0.2)
    assert rows("SELECT value FROM benchmark_metrics WHERE name = 'runs_timed_out'") == [(3,)]
    assert server.state.is_empty


def test_a_server_that_stops_answering_is_given_up_on_and_cleaned_up_later(measure, server, samples, caplog):
    server.fault = lambda request: DROP if server.count("POST", "/runs") > 2 else None
    with pytest.raises(RunFailedError, match="broke off POST"):
        measure(server, runs=1000)
    assert samples()["create_run_c1_latency"][0] == 2
    assert server.count("POST", "/runs") < 20
    assert "is still on the server" in caplog.text
    server.fault = lambda request: None
    measure(server)
    assert server.state.is_empty


@pytest.mark.slow
def test_after_a_kill_the_next_run_removes_all_of_ours_and_nothing_of_others(started, measure, server, pipeline):
    state = server.state
    theirs = state.add(state.experiments, name="theirs", description="")
    state.add(state.runs, name="their run", experiment=theirs["id"], spec=SPEC)
    state.add(state.pipelines, name="their pipeline")
    state.run_s = 1e9
    with started("bench", "kfp-api", pipeline, "--endpoint", server.url) as command:
        wait_for(
            lambda: any("filter" in each.query for each in server.requests), "the command to wait for its runs", 120
        )
        command.kill()
    state.run_s = 0
    measure(server)
    left = [
        each["name"]
        for table in (state.experiments, state.runs, state.pipelines, state.versions)
        for each in table.values()
    ]
    assert left == ["theirs", "their run", "their pipeline"]


def test_without_an_endpoint_the_command_says_what_to_set_and_stores_nothing(cli, store):
    assert "set KFP_ENDPOINT" in cli("bench", "kfp-api", status=2).stderr
    assert store.query("FROM benchmark_runs") == []
