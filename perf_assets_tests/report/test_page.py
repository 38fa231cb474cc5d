"""The report as its reader meets it, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from perf_assets.benchmarks.model import Measurement, Run
from perf_assets.history.decisions import acceptances, amend
from perf_assets.history.tables import ACCEPTED_SHIFTS
from perf_assets.study.analyses import ANALYSES
from perf_assets.traces.synthetic import write_cell
from perf_assets_tests.report.stores import (
    START,
    levels,
    pipeline_run,
    publish,
    publish_capacity,
    publish_comparison,
    runs_of,
)

pytestmark = pytest.mark.slow

HOSTILE = [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    "<!--<script>",
    "{{ 7 * 7 }} ${alert(3)} ' \\ [a].b",
    "=cmd|../../*",
    "__proto__",
    "constructor",
    "größe 大小",
]


def test_an_empty_store_says_how_to_fill_it(read):
    reader = read()
    assert reader.texts("h1") == ["Nothing to report yet"]
    assert "perf-assets demo" in reader.texts("header")[0]
    assert reader.texts("section") == []


def test_what_regressed_comes_first_with_its_size_and_revision(store, read):
    series = {
        "flat": levels((40, 5)),
        "faster": levels((20, 100), (20, 50)),
        "old": levels((10, 100), (30, 200)),
        "slower": levels((25, 100), (15, 130)),
        "mended": levels((15, 100), (10, 150), (15, 100)),
    }
    publish(store, runs_of("api", series))
    reader = read()
    assert reader.texts("h1") == ["2 regressions in 1 suite"]
    assert reader.texts("h2") == ["What regressed", "The gate", "Every series"]
    assert reader.rows("#regressions > .sheet") == [
        ["slower api", "+30.0 % lower is better", "1.25 2025-01-26", "", "100 ms", "130 ms", "128.7 ms"],
        ["old api", "+100.0 % lower is better", "1.10 2025-01-11", "", "100 ms", "200 ms", "198 ms"],
    ]
    assert reader.texts(".fold summary") == ["Improvements 2", "Fixed 1"]
    assert reader.texts("tr.fixed .since") == ["1.15 2025-01-16 fixed at 1.25"]
    assert reader.texts("article h3") == ["slower", "old", "mended", "faster", "flat"]
    assert reader.texts("article .mark-text.role-mark text")[:4] == ["+30.0 %", "+100.0 %", "-33.3 %", "+50.0 %"]

    reader.page.locator("#regressions").get_by_role("link", name="old", exact=True).click()
    reader.page.wait_for_selector("article:only-child")
    assert reader.texts("article h3") == ["old"]
    assert reader.texts(".readout") == ["200 ms at 1.10, 2025-01-11 00:00 UTC"]


def test_only_what_is_worse_now_is_listed_the_newest_by_time_first(store, read):
    now = {"best ever": levels((15, 100), (24, 170), (1, 20)), "worse": levels((10, 100), (30, 130))}
    publish(store, runs_of("this year", now))
    publish(store, runs_of("this year", {"dropped": levels((10, 100), (10, 200))}, environment={"cpu": "old"}))
    long_ago = runs_of("long ago", {"latency": levels((10, 100), (5, 300))})
    for run in long_ago:
        run.started_at = run.started_at.replace(year=2021)
    publish(store, long_ago)
    reader = read()
    listed = [(row[0], row[2]) for row in reader.rows("#regressions > .sheet")]
    assert listed == [("worse this year", "1.10 2025-01-11"), ("latency long ago", "1.10 2021-01-11")]
    assert reader.texts("tr.fixed a") + reader.texts("tr.discontinued a") == ["best ever", "dropped"]


def test_any_run_can_be_pointed_at_for_its_file_which_hides_the_senders_folders(store, read):
    runs = runs_of("api", {"latency": levels((10, 5), (10, 10))}, environment={"cpu": "M2"})
    for run in runs:
        run.source, run.source_hash = f"/home/someone/{run.revision}/benchmarks/api.json", f"hash-{run.revision}"
    publish(store, runs)
    reader = read()
    reader.wait()
    reader.page.locator("article .mark-symbol path").nth(10).hover(force=True)
    reader.page.get_by_text("Lineage of 1.10").click()
    lineage = reader.texts("article dd")
    assert lineage[1:3] == ["cpu: M2", "none"]
    assert "a-dagster-run" in lineage
    assert lineage[-1] == "…/1.10/benchmarks/api.json hash-1.10"
    assert "someone" not in reader.page.content()


def test_a_fresh_regression_that_was_accepted_is_marked_with_its_reason(store, read):
    publish(store, runs_of("api", {"latency": [10] * 20 + [15]}))
    amend(store, ACCEPTED_SHIFTS, acceptances(store, "1.20", "We now check <signatures>"), [])
    reader = read()
    assert reader.texts("article .mark-text.role-mark text") == ["+50.0 %"]
    assert reader.texts(".reasons li") == ["+50.0 % at 1.20, accepted: We now check <signatures>"]
    assert reader.texts("article .badge") == ["accepted"]


def test_keys_and_taps_give_a_runs_value_and_the_address_keeps_the_view(store, read):
    publish(store, runs_of("api", {"latency": range(100, 120), "size": [7] * 20}))
    reader = read()
    page = reader.page
    page.get_by_label("Find a series").fill("lat")
    reader.wait()
    for key, expected in [("Home", "100 ms at 1.0"), ("ArrowRight", "101 ms at 1.1"), ("End", "119 ms at 1.19")]:
        page.get_by_role("slider", name="Runs of latency").press(key)
        assert reader.texts(".readout")[0].startswith(expected + ",")
    page.locator("article .mark-symbol path").nth(5).tap(force=True)
    assert reader.texts(".readout") == ["105 ms at 1.5, 2025-01-06 00:00 UTC"]

    page.reload()
    assert reader.texts(".readout") == ["105 ms at 1.5, 2025-01-06 00:00 UTC"]
    assert page.get_by_label("Find a series").input_value() == "lat"
    link = page.locator("article h3 a").evaluate("link => link.href")
    page.goto("about:blank")
    page.goto(link)
    assert reader.texts("article h3") == ["latency"]
    expect(page.locator("article")).to_be_in_viewport()
    page.keyboard.press("Home")
    assert reader.texts(".readout")[0].startswith("100 ms at 1.0,")


def test_namesakes_are_told_apart_by_what_differs(store, read):
    for cpu in ("M2", "Xeon"):
        publish(store, runs_of("api", {"latency": levels((3, 5))}, environment={"cpu": cpu, "cores": 8}))
    assert sorted(read().texts("[data-field=about]")) == [
        f"api · cpu: {cpu} · lower is better" for cpu in ("M2", "Xeon")
    ]


def test_the_newest_runs_distributions_and_worst_timelines_are_drawn(store, read):
    old = Run("old", "ci", "1", START, measurements=[Measurement.latency("gone", [1, 2])])
    new = Run("new", "ci", "2", START.replace(day=2), measurements=[Measurement.latency("get", [1, 2, 9], ["refused"])])
    publish(store, [old], [pipeline_run("deploy", "deploy-old", 99), pipeline_run("lint", "lint-old", 5)])
    copies = [pipeline_run("deploy", f"deploy-{seconds}", seconds, day=1) for seconds in (10, 30, 20)]
    publish(store, [new], copies)
    reader = read()
    assert reader.texts("figcaption .note") == [
        "Revision 2, 4 samples",
        "Each pipeline as it was last run or imported",
        "The slowest of 3 runs",
        "Its newest run",
    ]
    assert "get_latency (1 failed)" in reader.texts("#distributions svg text")
    assert reader.texts("#pipelines .role-title-text")[1:] == ["deploy-30", "lint-old"]
    assert min(reader.on_a_phone()) > 0.75


def test_figure_8_and_the_study_are_drawn_with_their_caveats_and_shards(cli, read, tmp_path):
    write_cell(tmp_path / "shards", machines=2)
    cli("trace", tmp_path / "shards", "--cell", "synthetic", "--machine-utilization")
    cli("study", "synthetic", *(analyses := list(ANALYSES)[:3]))
    reader = read()
    assert reader.texts("#traces h3") == [
        "Figure 8: how tasks end in cell synthetic",
        "Figure 8 by machine utilization: how tasks end in cell synthetic",
    ]
    assert reader.texts("#study h3") == [f"{ANALYSES[name].title} in synthetic" for name in analyses]
    assert all("Synthetic data" in note for note in reader.texts("figcaption .note"))
    assert {"EVICT", "FINISH", "Task's CPU request"} <= set(reader.texts("#traces svg text"))
    reader.page.get_by_text("Lineage").first.click()
    reader.page.get_by_text("instance_usage-000000000000.json.gz").first.wait_for()
    reader.page.locator("nav").get_by_text("Study").click()
    expect(reader.page.locator("#study h2")).to_be_in_viewport()
    assert min(reader.on_a_phone()) > 0.85


def test_comparisons_and_capacity_curves_are_one_click_away_and_fit_a_phone(store, read):
    publish_comparison(store)
    publish_capacity(store)
    reader = read()
    assert reader.texts("nav a")[-2:] == ["Comparisons", "Capacity"]
    assert reader.texts("figure h3") == ["http: --rate 5 (A) against --rate 9 (B)", "Capacity of http://127.0.0.1:8000"]
    reader.page.get_by_text("Numbers").click()
    assert reader.rows("#comparisons")[0][:3] == ["p99", "regression", "+20.0 %"]
    reader.page.locator("nav").get_by_text("Capacity").click()
    expect(reader.page.locator("#capacity figure")).to_be_in_viewport()
    assert min(reader.on_a_phone()) > 0.75


def test_names_stay_text_everywhere(store, read):
    for name in HOSTILE:
        escaped = name.replace("{", "{{").replace("}", "}}")
        series = {name: levels((10, 1), (10, 2))}
        runs = runs_of(name, series, unit=name, revision=escaped + "{}", environment={name: name})
        runs[-1].measurements = [Measurement(name, "ms", "lower", {}, [1, 2])]
        publish(store, runs, [pipeline_run(name, name, 5, task=name)])
    publish(store, [Run("failed", "broken", "1", error=HOSTILE[0])])
    reader = read()
    for place in (".shifts a", "article h3", "option", "#distributions h3", "#pipelines h3"):
        assert set(HOSTILE) <= set(reader.texts(place)), place
    assert reader.texts(".suites td.name small")[0] == HOSTILE[0]
    assert HOSTILE[0] in reader.texts("#distributions svg text")
    assert reader.page.locator("img").count() == 0
    assert reader.page.locator("script").count() == 3


def test_among_a_thousand_series_any_one_is_a_few_keys_away_and_few_are_drawn(store, read):
    noise = np.random.default_rng(1).normal(1, 0.01, (1000, 40))
    noise[700, 20:] *= 2
    for suite in range(10):
        series = {f"metric_{number:04}": noise[number] for number in range(100 * suite, 100 * suite + 100)}
        publish(store, runs_of(f"suite-{suite}", series))
    reader = read()
    assert reader.texts("output") == ["9 of 1,000 series"]
    assert reader.texts("article h3")[0] == "metric_0700"
    reader.page.get_by_label("Find a series").fill("METRIC_098 suite-9")
    assert reader.texts("output") == ["9 of 10 series"]
    reader.page.get_by_role("button", name="Show more").click()
    assert reader.texts("article h3") == [f"metric_098{digit}" for digit in range(10)]
    assert not reader.page.locator("#more").is_visible()
    reader.page.get_by_label("Find a series").fill("")
    reader.page.get_by_label("Suite", exact=True).select_option("suite-7")
    assert reader.texts("output") == ["9 of 100 series"]
    reader.page.get_by_label("Shifts").select_option("regression")
    assert reader.texts("article h3") == ["metric_0700"]


def test_odd_series_are_drawn_and_the_page_fits_a_phone(store, read):
    series = {"zero": [0] * 20, "from zero": [0] * 10 + [3] * 10, "negative": levels((10, -5), (10, -2))}
    publish(store, runs_of("odd", series | {"huge": levels((20, 1e300)), "x" * 300: levels((20, 1e-9))}))
    publish(store, runs_of("once", {"single": [1]}))
    reader = read()
    reader.on_a_phone()
    assert len(reader.texts("article svg")) == 6
    for cell in reader.page.locator(".shifts tbody tr").first.locator("td:visible").all():
        expect(cell).to_be_in_viewport(ratio=1)
    assert reader.texts(".shifts th:visible")[:3] == ["Metric", "Change", "Since"]


def test_dark_mode_has_light_text_on_a_dark_page_also_in_charts(store, read):
    publish(store, runs_of("api", {"latency": levels((10, 5), (10, 10))}))
    reader = read()
    reader.wait()
    reader.page.emulate_media(color_scheme="dark")
    for part in ("header", "#regressions .sheet", "article .chart"):
        brightness = reader.brightness(part)
        assert np.median(brightness) < 50
        assert brightness.max() > 180
