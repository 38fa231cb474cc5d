"""The study in the real UI."""

import re

import pytest

from perf_assets.traces.plots.layout import SCREEN
from perf_assets_tests.platform.ui import graphql
from perf_assets_tests.study.cells import save_query
from perf_assets_tests.support import wait_for

pytestmark = pytest.mark.slow


def test_a_query_that_is_saved_becomes_an_asset_and_its_chart_fits_the_window(ui):
    save_query(ui.store, "runs.sql", "SELECT count(*) AS n FROM benchmark_runs")
    save_query(ui.store, "runs.vl.json", '{"mark": "bar", "encoding": {"x": {"field": "n", "type": "quantitative"}}}')

    def is_materialized():
        assets = graphql(ui.url, "{ assetNodes { assetKey { path } assetMaterializations(limit: 1) { runId } } }")
        return any(
            asset["assetMaterializations"] for asset in assets["assetNodes"] if asset["assetKey"]["path"] == ["runs"]
        )

    wait_for(is_materialized, "the sensor to run the new query", timeout=400, pause=2)
    assert ui.store.query("SELECT n FROM runs") == [{"n": 0}]

    page = ui.open("assets/runs")
    page.get_by_role("row", name=re.compile("^chart")).get_by_text("Show Markdown").click()
    picture = page.get_by_role("dialog").get_by_role("img", name="chart")
    picture.evaluate("image => image.decode()")
    box, dialog = picture.bounding_box(), page.get_by_role("dialog").bounding_box()
    assert box["width"] > 0.9 * SCREEN.width
    assert box["x"] + box["width"] <= min(1280, dialog["x"] + dialog["width"])
    wait_for(ui.store.layout.report.exists, "the report to follow the query", timeout=400, pause=1)
