"""What a person sees of the suites in the real UI, in a window 1280 px wide."""

import json
import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from perf_assets.defs.describe import picture
from perf_assets_tests.pipelines.kfp_server import kfp_server
from perf_assets_tests.platform.ui import graphql
from perf_assets_tests.services.server import after, serving
from perf_assets_tests.support import free_port, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def scripted_suite():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("PERF_ASSETS_SUITES", str(Path(__file__).with_name("suites")))
        for name in [name for name in os.environ if name.startswith("KFP_")]:
            monkeypatch.delenv(name)
        yield


@pytest.fixture(scope="module", autouse=True)
def without_sensors(scripted_suite, ui):
    """The gate and the report would follow each of these runs."""
    ui.stop_sensors("follow_inputs", "study_inputs", "trace_shards", "dropped_results")


@pytest.fixture
def server():
    with kfp_server() as running:
        yield running


def launch(ui, config):
    return ui.launch("bench_scripted", f"ops: {{scripted: {{config: {config}}}}}")


def status_of(ui, revision):
    found = ui.store.query("SELECT status FROM benchmark_runs WHERE revision = ?", [revision])
    return found and found[0]["status"]


def right_edge(element):
    return element.evaluate("element => element.getBoundingClientRect().right")


def entry(page, key):
    return page.get_by_role("row").filter(has=page.get_by_text(key, exact=True)).last


def show(ui, asset, key):
    """The dialog that shows a long entry of the asset's newest metadata."""
    entry(page := ui.open(f"assets/{asset}"), key).get_by_text("Show Markdown").click()
    return page.get_by_role("dialog")


def test_a_result_shows_every_metric_its_whole_chart_and_a_plot_across_runs(ui):
    assert ui.wait(launch(ui, '{cases: 30, parameters: {epochs: 3}, revision: "2.50"}')) == "SUCCESS"
    assert status_of(ui, "2.50") == "succeeded"
    expect(show(ui, "scripted", "metrics").get_by_role("row")).to_have_count(1 + 120)
    chart = show(ui, "scripted", "chart").get_by_role("img", name="chart")
    chart.evaluate("image => image.decode()")
    assert right_edge(chart) <= right_edge(ui.page.get_by_role("button", name="Close")) + 5 <= 1280
    expect(entry(ui.open("assets/scripted_notes"), "preview")).to_contain_text("epochs=3")
    ui.open("assets/scripted").get_by_text("Plots", exact=True).click()
    expect(ui.page.locator("canvas").first).to_be_visible()
    expect(ui.page.get_by_text(re.compile("_0_p50_latency$")).first).to_be_visible()
    ui.page.get_by_text("Table", exact=True).click()


def test_a_failed_run_shows_its_own_result_and_tables(ui):
    assert ui.wait(launch(ui, "{ending: fail, parameters: {of: failure}}")) == "FAILURE"
    expect(entry(ui.open("assets/scripted"), "status")).to_contain_text("failed: The server went away.")
    expect(entry(ui.page, "metrics")).to_contain_text("fail_case")
    expect(show(ui, "scripted", "chart").get_by_role("img", name="chart")).to_be_visible()
    expect(entry(ui.open("assets/scripted_notes"), "preview")).to_contain_text("of=failure")


def test_a_run_is_running_and_then_cancelled_with_its_result(ui, cli):
    run_id = launch(ui, "{ending: wait, revision: stopped, parameters: {of: stop}}")
    assert wait_for(lambda: status_of(ui, "stopped"), "the run", 240) == "running"
    page = ui.open(f"runs/{run_id}")
    page.get_by_role("button", name="Terminate").click()
    page.get_by_role("dialog").get_by_role("button", name="Terminate 1 run").click()
    assert ui.wait(run_id) == "CANCELED"
    wait_for(lambda: status_of(ui, "stopped") == "cancelled", "the stored run")
    expect(entry(ui.open("assets/scripted"), "status")).to_contain_text("cancelled")
    expect(entry(ui.page, "metrics")).to_contain_text("wait_case")
    expect(entry(ui.open("assets/scripted_notes"), "preview")).to_contain_text("of=stop")


def type_config(page, asset, fields):
    text = f"ops:\n  {asset}:\n    config:\n      {fields}\n"
    page.locator(".CodeMirror").first.evaluate("(editor, text) => editor.CodeMirror.setValue(text)", text)


def test_the_launchpad_lists_the_fields_and_asks_for_quotes_where_yaml_would_change_text(ui):
    page = ui.open("locations/perf_assets.definitions/jobs/bench_serve/playground")
    expect(page.locator(".CodeMirror").first).to_contain_text("revision: ''")
    for field in ("pairs: [5:10]", "revision: 2.50"):
        type_config(page, "serve", field)
        expect(page.get_by_text(re.compile(f"{field.partition(':')[0]}.*put it in quotes")).first).to_be_visible()


def test_the_launchpad_refuses_a_written_secret_and_stores_no_run(ui):
    page = ui.open("locations/perf_assets.definitions/jobs/bench_http/playground")
    expect(page.locator(".CodeMirror").first).to_contain_text("url: ''")
    with page.expect_response(lambda response: "hunter2" in (response.request.post_data or "")):
        type_config(page, "http", '{url: "http://127.0.0.1:1", headers: ["X-Api-Key: hunter2"]}')
    page.get_by_role("button", name="Launch Run").click()
    expect(page.get_by_role("dialog")).to_contain_text("X-Api-Key would be stored with the run")
    assert "bench_http" not in [run["jobName"] for run in ui.runs()]


def test_a_comparison_of_two_services_shows_its_verdict_and_its_whole_chart(ui):
    with serving(after(0.1)) as old, serving(after(0.4)) as new:
        sides = {"a": old.url, "b": new.url, "both": "--concurrency 1 --duration-s 0.5 --warm-up-s 0"}
        config = {"suite": "http", "metrics": ["p50_latency"], **sides}
        assert ui.wait(ui.launch("ab", {"ops": {"ab_comparisons": {"config": config}}})) == "SUCCESS"
    expect(entry(ui.open("assets/ab_comparisons"), "summary")).to_contain_text("B is worse in p50_latency")
    chart = show(ui, "ab_comparisons", "chart").get_by_role("img", name="chart")
    chart.evaluate("image => image.decode()")
    assert right_edge(chart) <= right_edge(ui.page.get_by_role("button", name="Close")) + 5 <= 1280


SPEC = {
    "components": {"comp-train": {}},
    "root": {
        "dag": {"tasks": {"train": {"componentRef": {"name": "comp-train"}}}},
        "inputDefinitions": {"parameters": {"epochs": {"parameterType": "NUMBER_INTEGER", "isOptional": True}}},
    },
}


@pytest.fixture
def launch_on_kfp(ui, server, tmp_path):
    def pipelines(name, more=""):
        (file := tmp_path / f"{name}.yaml").write_text(json.dumps(SPEC))
        config = f"""
            ops: {{pipelines: {{config: {{backend: kfp, pipelines: [{file}], {more} }}}}}}
            resources: {{kfp: {{config: {{endpoint: "{server.url}"}}}}}}
        """
        return ui.launch("bench_pipelines", config)

    return pipelines


def first_chart(ui, asset, name):
    """The SVG of the newest run's chart `name`, once the asset's page is known to show that first, and whole."""
    [run] = ui.store.query("SELECT suite, run_id FROM benchmark_runs ORDER BY started_at DESC LIMIT 1")
    svg = (ui.store.layout.charts / run["suite"] / run["run_id"] / f"{name}.svg").read_text()
    dialog = show(ui, asset, "chart")
    image = dialog.get_by_role("img", name="chart").first
    assert image.get_attribute("src") in picture(svg).md_str
    width = image.evaluate("image => image.decode().then(() => image.naturalWidth)")
    assert width <= dialog.bounding_box()["width"] <= 1280
    return svg


def expect_current_rows(ui):
    count = len(ui.store.query("FROM pipeline_runs"))
    expect(show(ui, "pipeline_runs", "preview").get_by_role("row")).to_have_count(1 + count)


def test_a_parameter_may_be_a_number(ui, launch_on_kfp, server):
    """Also leaves a successful run, whose chart the next tests must not be shown."""
    assert ui.wait(launch_on_kfp("good", "parameters: {epochs: 3}")) == "SUCCESS"
    assert server.state.every_run[0]["request"]["runtime_config"] == {"parameters": {"epochs": 3}}


def test_a_run_that_fails_shows_its_own_timeline_and_current_tables(ui, launch_on_kfp, server):
    server.state.fails = lambda name: True
    assert ui.wait(launch_on_kfp("broken")) == "FAILURE"
    assert "failed on kfp" in first_chart(ui, "pipelines", "timeline-broken-1")
    expect_current_rows(ui)


def test_a_run_that_is_stopped_shows_its_own_timeline_and_current_tables(ui, launch_on_kfp, server):
    server.state.run_s = 1e9
    run_id = launch_on_kfp("endless")
    wait_for(lambda: server.state.every_run, "the pipeline to be submitted", 180)
    graphql(ui.url, "mutation($id: String!) { terminateRun(runId: $id) { __typename } }", id=run_id)
    assert ui.wait(run_id) == "CANCELED"
    assert "cancelled on kfp" in first_chart(ui, "pipelines", "timeline-endless-1")
    expect_current_rows(ui)
    assert server.state.is_empty


@pytest.mark.parametrize("is_closed", [True, False], ids=["closed", "none"])
def test_an_endpoint_that_is_closed_or_missing_fails_and_names_its_field(ui, is_closed):
    config = {"resources": {"kfp": {"config": {"endpoint": f"127.0.0.1:{free_port()}"}}}} if is_closed else {}
    run_id = ui.launch("bench_kfp_api", config)
    assert ui.wait(run_id) == "FAILURE"
    # Dagster's closing row repeats the error with frames of its own.
    page = ui.open(f"runs/{run_id}?logs=type:STEP_FAILURE")
    expect(page.get_by_text("the kfp resource's endpoint in the Launchpad").first).to_be_visible()
    expect(page.get_by_text("No KFP server is configured").first).to_be_visible(visible=not is_closed)
    expect(page.get_by_text("Stack Trace")).to_have_count(0)


def test_the_api_chart_is_whole_and_counts_in_whole_numbers(ui):
    sizes = {"runs": 2, "warmup": 0, "concurrency": [1], "history": [2]}
    with kfp_server("v1beta1") as server:
        config = {"ops": {"kfp_api": {"config": sizes}}, "resources": {"kfp": {"config": {"endpoint": server.url}}}}
        assert ui.wait(ui.launch("bench_kfp_api", config)) == "SUCCESS"
    axes = re.findall(
        r"Y-axis titled '(?:calls|runs)'.*?role-axis-title", first_chart(ui, "kfp_api", "latency"), re.DOTALL
    )
    assert len(axes) == 5
    for ticks in (re.findall(r">([^<]+)</text>", axis) for axis in axes):
        assert ticks == [str(number) for number in range(len(ticks))]
        assert len(ticks) > 1
