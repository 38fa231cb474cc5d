"""The report as its reader meets it, in Chromium."""

import numpy as np

from perf_assets.benchmarks.model import Measurement, Run
from perf_assets.traces.synthetic import write_cell
from perf_assets_tests.report.stores import START, levels, pipeline_run, publish, runs_of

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
    assert reader.texts("h2") == ["What regressed", "Suites", "Every series"]
    assert reader.rows("#regressions > .scrolls") == [
        ["slower api", "+30.0 % lower is better", "", "100 ms", "130 ms", "1.25 14 runs before the newest", "99.9 %"],
        ["old api", "+100.0 % lower is better", "", "100 ms", "200 ms", "1.10 29 runs before the newest", "99.9 %"],
    ]
    assert reader.texts(".fold summary") == ["Improvements 2", "Recovered or accepted 1"]
    assert reader.texts("tr.recovered .since") == ["1.15 recovered at 1.25"]
    assert reader.texts("article h3") == ["slower", "old", "mended", "faster", "flat"]
    assert reader.texts("article .mark-text.role-mark text")[:4] == ["+30.0 %", "+100.0 %", "-33.3 %", "+50.0 %"]

    reader.page.get_by_role("link", name="old", exact=True).click()
    assert reader.texts("article h3") == ["old"]
    reader.page.locator("article .mark-symbol path").nth(10).hover(force=True)
    reader.page.wait_for_selector("#vg-tooltip-element.visible")
    assert reader.texts("#vg-tooltip-element .value") == ["1.10", "200", "api-10", "2025-01-11 00:00 UTC"]


def test_a_series_names_the_file_of_its_newest_run_but_not_the_senders_folders(store, read):
    runs = runs_of("api", {"latency": levels((2, 5))}, environment={"cpu": "M2"})
    for number, run in enumerate(runs):
        run.source, run.source_hash = f"/home/someone/results/{number}.json", f"hash{number}"
    publish(store, runs)
    reader = read()
    reader.page.get_by_text("Lineage").click()
    reader.page.get_by_text("a-dagster-run").wait_for()
    lineage = reader.texts("article dd")
    assert lineage[:3] == ["2, from 1.0 to 1.1", "cpu: M2", "none"]
    assert lineage[-1] == "…/results/1.json hash1"
    assert "someone" not in reader.page.content()


def test_namesakes_are_told_apart_by_what_differs(store, read):
    for cpu in ("M2", "Xeon"):
        publish(store, runs_of("api", {"latency": levels((3, 5))}, environment={"cpu": cpu, "cores": 8}))
    assert sorted(read().texts("[data-field=about]")) == ["api · cpu: M2", "api · cpu: Xeon"]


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


def test_figure_8_is_drawn_with_its_caveats_and_its_shards(cli, read, tmp_path):
    write_cell(tmp_path / "shards", machines=2)
    cli("trace", tmp_path / "shards", "--cell", "synthetic", "--machine-utilization")
    reader = read()
    assert reader.texts("#traces h3") == [
        "Figure 8: how tasks end in cell synthetic",
        "Figure 8 by machine utilization: how tasks end in cell synthetic",
    ]
    assert reader.texts("#traces figcaption .note")[0].startswith("Synthetic data")
    assert {"EVICT", "FINISH", "CPU", "Memory"} <= set(reader.texts("#traces svg text"))
    reader.page.get_by_text("Lineage").first.click()
    reader.page.get_by_text("instance_usage-000000000000.json.gz").wait_for()


def test_names_stay_text_everywhere(store, read):
    for name in HOSTILE:
        escaped = name.replace("{", "{{").replace("}", "}}")
        series = {name: levels((10, 1), (10, 2))}
        runs = runs_of(name, series, unit=name, revision=escaped + "{}", environment={name: name})
        runs[-1].measurements = [Measurement(name, "ms", "lower", {}, [1, 2])]
        publish(store, runs, [pipeline_run(name, name, 5, task=name)])
    publish(store, [Run("failed", "broken", "1", error=HOSTILE[0])])
    reader = read()
    for place in ("[data-series]", "article h3", "option", "#distributions h3", "#pipelines h3"):
        assert set(HOSTILE) <= set(reader.texts(place)), place
    assert reader.texts(".suites td.note")[0] == HOSTILE[0]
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
    reader.page.set_viewport_size({"width": 390, "height": 800})
    reader.page.reload()
    assert len(reader.texts("article svg")) == 6
    assert reader.page.evaluate("document.documentElement.scrollWidth") == 390
