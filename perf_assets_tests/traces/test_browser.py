"""Cells in the real UI, as a new user meets them. The tests share one UI, and go in order."""

import ipaddress
import re
from contextlib import suppress

import psutil
import pytest
from playwright.sync_api import expect

from perf_assets_tests.platform.ui import graphql
from perf_assets_tests.support import wait_for
from perf_assets_tests.traces.cells import write_tables

pytestmark = pytest.mark.slow

LOCATION = "locations/perf_assets.definitions"
CELL_A = {"dagster/partition": "a"}
FIGURE_OF_A = "assets/figure8?view=partitions&partition=a"
PATIENCE_S = 600


@pytest.fixture(scope="module", autouse=True)
def without_followers(ui):
    """The study and the report would follow each of these runs, and have tests of their own."""
    ui.stop_sensors("study_inputs", "follow_inputs")


def partitions(ui):
    [asset] = graphql(ui.url, '{ assetNodes(assetKeys: [{path: ["figure8"]}]) { partitionKeys } }')["assetNodes"]
    return asset["partitionKeys"]


def runs_of_a(ui):
    query = """{ runsOrError(filter: {tags: [{key: "dagster/partition", value: "a"}]}) {
        ... on Runs { results { id } } } }"""
    return {run["id"] for run in graphql(ui.url, query)["runsOrError"]["results"]}


def failure(ui, config):
    run = ui.launch("trace", {"ops": config}, CELL_A)
    assert ui.wait(run, PATIENCE_S) == "FAILURE"
    return ui.open(f"runs/{run}?logs=type:STEP_FAILURE")


def test_materialize_all_runs_on_an_empty_data_folder(ui):
    wait_for(lambda: partitions(ui) == ["synthetic"], "the example's partition", PATIENCE_S, pause=1)
    # The whole graph would run every benchmark too, so there the button is only looked at.
    for graph in ("asset-groups", f"{LOCATION}/asset-groups/traces"):
        page = ui.open(graph)
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
        launch = page.get_by_role("dialog").get_by_role("button", name=re.compile("^Launch"))
        expect(launch).to_be_enabled()
    launch.click()
    [coverage] = wait_for(lambda: ui.store.query("FROM figure8_coverage"), "figure 8", PATIENCE_S, pause=2)
    assert (coverage["cell"], coverage["synthetic"], coverage["partial"]) == ("synthetic", True, False)


def test_a_truncated_shard_is_named_with_its_cause_on_the_cells_page_and_in_the_log(ui, tmp_path):
    (write_tables(tmp_path / "a") / "instance_usage-000000000001.json.gz").write_bytes(b"\x1f\x8b\x08")
    (tmp_path / "a").rename(ui.store.layout.traces / "a")
    query = "SELECT DISTINCT dagster_run_id AS id FROM lineage WHERE partition = 'a' AND asset = 'figure8'"
    [run] = wait_for(lambda: ui.store.query(query), "the sensor", PATIENCE_S, pause=2)
    assert ui.wait(run["id"], PATIENCE_S) == "SUCCESS"
    cause = "instance_usage-000000000001.json.gz: the gzip stream ends early"
    for page in ("assets/trace_files", "assets/figure8"):
        expect(ui.open(f"{page}?view=partitions&partition=a").get_by_text(cause).first).to_be_visible()
    expect(ui.open(f"runs/{run['id']}?logs=gzip").get_by_text(cause).first).to_be_visible()


def test_the_sensors_run_is_listed_and_its_figure_can_be_materialised_again(ui):
    assert ui.store.query("FROM figure8_machine_utilization WHERE cell = 'a'")
    expect(ui.open("runs").get_by_text("trace_shards").first).to_be_visible()

    page, before = ui.open(FIGURE_OF_A), runs_of_a(ui)
    page.get_by_role("button", name="Materialize").first.click()
    page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
    page.get_by_role("button", name="Launch").last.click()
    [run] = wait_for(lambda: runs_of_a(ui) - before, "the launched run", PATIENCE_S, pause=1)
    assert ui.wait(run, PATIENCE_S) == "SUCCESS"

    expect(ui.open(FIGURE_OF_A).get_by_text(run[:8]).first).to_be_visible()
    page.get_by_role("row", name=re.compile("^chart")).get_by_text("Show Markdown").click()
    chart = page.get_by_role("img", name="chart")
    expect(chart).to_be_visible()
    assert chart.evaluate("image => image.decode().then(() => image.naturalWidth)") > 800


def test_the_ui_has_sockets_on_loopback_only(ui):
    sockets = []
    for process in (ui.server, *ui.server.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            sockets += process.net_connections()
    assert sockets
    assert all(ipaddress.ip_address(socket.laddr.ip).is_loopback for socket in sockets)


def test_edges_that_include_0_fail_with_a_sentence_that_names_the_field(ui):
    page = failure(ui, {"figure8": {"config": {"request_edges": [0, 0.5]}}})
    expect(page.get_by_text("`request_edges` of figure8: The request edges 0, 0.5 are not").first).to_be_visible()
    assert "Stack Trace" not in page.inner_text("body")


def test_paths_of_another_cell_are_no_success(ui):
    page = failure(ui, {"trace_files": {"config": {"paths": [str(ui.store.layout.traces / "synthetic")]}}})
    expect(page.get_by_text("`paths` holds no shards of cell a. They are of synthetic").first).to_be_visible()


def test_the_launchpads_show_the_edges_ready_to_edit(ui):
    config = {"ops": {"figure8": {"config": {"request_edges": [0.125, 0.375], "first_holds": True}}}}
    assert ui.wait(ui.launch("trace", config, CELL_A), PATIENCE_S) == "SUCCESS"
    expect(ui.open(FIGURE_OF_A).get_by_text("chart of first holds")).to_be_visible()

    page = ui.open(f"{LOCATION}/jobs/trace/playground")
    page.get_by_placeholder("Partition").click()
    page.get_by_role("menuitem", name="a", exact=True).click()
    expect(page.locator(".CodeMirror").first).to_contain_text(re.compile(r"request_edges:.*0\.125.*0\.375", re.DOTALL))

    page = ui.open("assets/figure8")
    page.get_by_role("button", name="Materialize").first.click(modifiers=["Shift"])
    expect(page.locator(".CodeMirror").first).to_contain_text(re.compile(r"request_edges:.*0\.025", re.DOTALL))


def test_a_forgotten_cell_leaves_the_partitions_and_the_chart_of_all_cells(ui):
    expect(ui.open("assets/figure8_all_cells").get_by_text("synthetic: it is synthetic").first).to_be_visible()
    assert (ui.store.layout.charts / "figure8_all_cells/2019.svg").exists()
    run = ui.launch("forget_cell", {"ops": {"cell_to_forget": {"config": {"cell": "a"}}}})
    assert ui.wait(run, PATIENCE_S) == "SUCCESS"
    expect(ui.open("assets/figure8_all_cells").get_by_text("no real cell").first).to_be_visible()
    assert partitions(ui) == ["synthetic"]
    assert not (ui.store.layout.charts / "figure8_all_cells/2019.svg").exists()
