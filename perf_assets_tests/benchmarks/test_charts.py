import json
import re

import pandas as pd
import pytest

from perf_assets import charts
from perf_assets.benchmarks.charts import run_chart
from perf_assets.benchmarks.ray.charts import health_by_replicas
from perf_assets_tests.ray.names import HEALTH


def samples(*cases):
    rows = [(name, unit, value) for name, unit, values in cases for value in values]
    return pd.DataFrame(rows, columns=["name", "unit", "value"]).astype({"value": float})


LATENCY = ("http_latency", "ms", [10, 20, 30, 40, 50, None])
RATE = ("http_throughput", "requests/s", [100, 300])


def test_a_run_chart_draws_the_tail_the_spread_and_the_failures():
    svg = charts.to_svg(run_chart(samples(LATENCY, RATE)))
    assert "value: 49.6; case: http_latency (1 failed)" in svg
    assert "mean: 200; case: http_throughput" in svg


@pytest.mark.parametrize("case", [LATENCY, RATE])
def test_a_chart_does_not_grow_with_the_samples(case):
    name, unit, _ = case
    assert len(json.dumps(charts.specification(run_chart(samples((name, unit, range(50_000))))))) < 3000


def test_a_run_without_a_value_has_no_chart():
    assert run_chart(samples(("http_latency", "ms", [None]))) is None
    assert run_chart(samples()) is None


def test_controller_health_is_drawn_against_the_target():
    memory = [(f"controller_process_memory_mb_{n}_replicas", "MB", [n, 3 * n]) for n in (2, 16)]
    assert "replicas: 16; mean: 32" in charts.to_svg(health_by_replicas(samples(*memory)))


def test_counts_have_whole_ticks_and_the_widest_charts_fit_the_uis_dialog():
    counts = [(f"controller_{metric}_2_replicas", "count", [1, 2]) for metric in HEALTH]
    for chart in health_by_replicas(samples(*counts)), run_chart(samples(("long_name" * 20, "count", [1, 2]))):
        svg = charts.to_svg(chart)
        assert set(re.findall(r">([\d.]+)</text>", svg)) <= {"0", "1", "2"}
        assert int(re.search(r'width="(\d+)"', svg)[1]) <= 880
