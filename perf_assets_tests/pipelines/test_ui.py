"""What a person sees of the two suites, in a browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from perf_assets.defs.describe import picture
from perf_assets_tests.pipelines.kfp_server import kfp_server
from perf_assets_tests.platform.ui import graphql
from perf_assets_tests.support import free_port, wait_for

pytestmark = pytest.mark.slow

SPEC = {
    "components": {"comp-train": {}},
    "root": {
        "dag": {"tasks": {"train": {"componentRef": {"name": "comp-train"}}}},
        "inputDefinitions": {"parameters": {"epochs": {"parameterType": "NUMBER_INTEGER", "isOptional": True}}},
    },
}


@pytest.fixture
def launch(ui, server, tmp_path):
    def pipelines(name, more=""):
        (file := tmp_path / f"{name}.yaml").write_text(json.dumps(SPEC))
        config = f"""
            ops: {{pipelines: {{config: {{backend: kfp, pipelines: [{file}], {more} }}}}}}
            resources: {{kfp: {{config: {{endpoint: "{server.url}"}}}}}}
        """
        return ui.launch("bench_pipelines", config)

    return pipelines


def show(ui, asset, key):
    page = ui.open(f"assets/{asset}")
    page.get_by_role("row", name=re.compile(f"^{key} ")).get_by_text("Show Markdown").click()
    return page.get_by_role("dialog")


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


def test_a_parameter_may_be_a_number(ui, launch, server):
    """Also leaves a successful run, whose chart the next tests must not be shown."""
    assert ui.wait(launch("good", "parameters: {epochs: 3}")) == "SUCCESS"
    assert server.state.every_run[0]["request"]["runtime_config"] == {"parameters": {"epochs": 3}}


def test_a_run_that_fails_shows_its_own_timeline_and_current_tables(ui, launch, server):
    server.state.fails = lambda name: True
    assert ui.wait(launch("broken")) == "FAILURE"
    assert "failed on kfp" in first_chart(ui, "pipelines", "timeline-broken-1")
    expect_current_rows(ui)


def test_a_run_that_is_stopped_shows_its_own_timeline_and_current_tables(ui, launch, server):
    server.state.run_s = 1e9
    run_id = launch("endless")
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
    page = ui.open(f"runs/{run_id}")
    expect(page.get_by_text("the kfp resource's endpoint in the Launchpad").first).to_be_visible()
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
