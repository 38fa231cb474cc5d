"""What a person sees of a suite in the real UI, in a window 1280 px wide."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from perf_assets_tests.support import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def scripted_suite():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("PERF_ASSETS_SUITES", str(Path(__file__).with_name("suites")))
        yield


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


def test_the_launchpad_lists_the_fields_and_asks_for_quotes_where_yaml_would_change_text(ui):
    page = ui.open("locations/perf_assets.definitions/jobs/bench_serve/playground")
    editor = page.locator(".CodeMirror").first
    expect(editor).to_contain_text("revision: ''")
    for field in ("pairs: [5:10]", "revision: 2.50"):
        editor.evaluate(
            "(editor, text) => editor.CodeMirror.setValue(text)", f"ops:\n  serve:\n    config:\n      {field}\n"
        )
        expect(page.get_by_text(re.compile(f"{field.partition(':')[0]}.*put it in quotes")).first).to_be_visible()


def test_a_suite_without_its_server_is_no_success(ui):
    run_id = ui.launch("bench_kfp_api")
    assert ui.wait(run_id) == "FAILURE"
    expect(ui.open(f"runs/{run_id}").get_by_text(re.compile("No KFP server is configured")).first).to_be_visible()
