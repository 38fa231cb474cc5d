"""The real UI in headless Chromium."""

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


def succeeded_runs(url):
    """Those that materialised figure 8."""
    query = """{ runsOrError(filter: {statuses: [SUCCESS]}) {
        ... on Runs { results { id assetMaterializations { assetKey { path } } } } } }"""
    runs = graphql(url, query)
    figure8 = {"assetKey": {"path": ["figure8"]}}
    return [run["id"] for run in runs["runsOrError"]["results"] if figure8 in run["assetMaterializations"]]


def test_a_dropped_shard_becomes_a_run_and_a_chart_and_can_be_materialised_again(ui):
    url, server, store, page = ui.url, ui.server, ui.store, ui.page
    ui.stop_sensors("study_inputs", "follow_inputs")
    write_tables(store.root / "traces" / "a")
    wait_for(lambda: store.query("FROM figure8_machine_utilization") and succeeded_runs(url), "the sensor", 240)
    page.goto(f"{url}/runs")
    expect(page.get_by_text("trace_shards").first).to_be_visible()

    page.goto(f"{url}/assets/figure8?view=partitions&partition=a")
    page.get_by_role("button", name="Materialize").first.click()
    page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
    before = succeeded_runs(url)
    page.get_by_role("button", name="Launch").last.click()
    [run_id] = wait_for(lambda: set(succeeded_runs(url)) - set(before), "the launched run", 240)

    page.goto(f"{url}/assets/figure8?view=partitions&partition=a")
    expect(page.get_by_text(run_id[:8]).first).to_be_visible()
    page.get_by_role("row", name=re.compile("^chart")).get_by_text("Show Markdown").click()
    chart = page.get_by_role("img", name="chart")
    expect(chart).to_be_visible()
    assert chart.evaluate("image => image.decode().then(() => image.naturalWidth)") > 800

    sockets = [socket for process in (server, *server.children(recursive=True)) for socket in _sockets(process)]
    assert sockets
    assert all(ipaddress.ip_address(socket.laddr.ip).is_loopback for socket in sockets)


def _sockets(process):
    with suppress(psutil.NoSuchProcess):
        return process.net_connections()
    return []
