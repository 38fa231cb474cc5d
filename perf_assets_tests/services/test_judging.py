"""What is made of the generator's reports: percentiles, whether a run is a measurement, and capacity."""

import pickle
import random

import numpy as np
import pytest

from perf_assets.benchmarks.http import validity
from perf_assets.benchmarks.http.generator import Report, Stage
from perf_assets.benchmarks.http.histogram import Histogram
from perf_assets.benchmarks.http.result import metrics
from perf_assets.benchmarks.http.tally import Tally
from perf_assets_tests.services.simulated import SimulatedPool, values

SEARCH = {"find_capacity": True, "p99_ms": 200}


def test_percentiles_are_true_to_a_thousandth_far_into_the_tail():
    times = np.random.default_rng(0).lognormal(1, 2, 100_000)
    histogram = Histogram()
    for part in np.split(times, 10):
        histogram.merge(Histogram(part.tolist()))
    for percent in (1, 50, 99, 99.9, 99.99, 100):
        rank = round(percent * 1000)
        assert histogram.percentile(percent) == pytest.approx(np.sort(times)[rank - 1], rel=0.001)


def test_memory_does_not_grow_with_the_length_of_a_run():
    def size(duration_s):
        tally, rng = Tally(Stage(100, 10, 0, duration_s, 30), 0, 1, 1), random.Random(0)
        dues = [number / 100 for number in range(100 * duration_s)]
        ends = [due + rng.uniform(0.01, 0.011) for due in dues]
        tally.add(Report([(due, end, end, 0) for due, end in zip(dues, ends, strict=True)]))
        assert tally.latency.count == 100 * duration_s
        return len(pickle.dumps(tally))

    assert size(1500) < 1.2 * size(300)


def test_the_warm_up_is_in_the_timeline_and_in_no_metric():
    tally = Tally(Stage(None, 1, 1, 2, 30), 0, 1, 1)
    tally.add(Report([(0, 0.9, 0.9, 0), (1.5, 1.6, 1.6, 0)], [(0.9, 0, "status 503")]))
    assert (tally.latency.count, tally.latency.most, tally.error_percent) == (1, pytest.approx(100), 0)
    assert tally.timeline[-4].most == pytest.approx(900)


def test_throughput_counts_the_part_of_a_slow_request_that_lay_in_the_run():
    tally = Tally(Stage(None, 1, 2, 10, 30), 0, 1, 1)
    tally.add(Report([(start, start + 3.5, start + 3.5, 0) for start in (0, 3.5, 7, 10.5)]))
    assert tally.work_done / 10 == pytest.approx(1 / 3.5)


@pytest.mark.parametrize("rate", [110, 400])
def test_a_rate_above_the_throughput_is_no_measurement(monkeypatch, rate):
    result = SimulatedPool(100).measure(monkeypatch, rate=rate)
    assert result["error"].startswith(f"The rate of {rate} a second was not held: 100 a second were answered")
    assert result["metrics"] == []
    assert result["tables"]["http_timeline"]


@pytest.mark.parametrize("seed", range(20))
def test_slow_answers_that_vary_widely_are_no_overload(monkeypatch, seed):
    result = SimulatedPool(1000 + seed, delay_s=15, spread=0.8).measure(monkeypatch, rate=5, timeout_s=600)
    assert result["error"] is None
    assert values(result)["throughput_rps"] == 5


def test_errors_fail_a_run_above_their_limit(monkeypatch):
    shedding = SimulatedPool(90, most_wait_s=0.05)
    assert "% of the requests failed, mostly with: status 503" in shedding.measure(monkeypatch, rate=100)["error"]
    allowed = shedding.measure(monkeypatch, rate=100, max_error_percent=20)
    assert values(allowed)["error_percent"] == pytest.approx(10, abs=0.2)


def test_a_rare_request_that_never_succeeds_is_named_though_the_errors_are_within_their_limit():
    tally = Tally(Stage(200, 10, 0, 1, 30), 0, 2, 1)
    tally.add(Report([(number / 200, 1, 1, 0) for number in range(199)], [(0.995, 1, "status 500")]))
    assert validity.too_many_errors(tally, 1) is None
    assert validity.broken_request(tally, ["embed", "pay"]) == "The request pay never succeeded: status 500, 1 time."


def test_a_stream_among_quicker_requests_has_its_own_first_byte():
    tally = Tally(Stage(3, 10, 0, 1, 30), 0, 2, 1)
    tally.add(Report([(0, 0.01, 0.01, 0), (0.01, 0.11, 0.91, 1), (0.02, 0.03, 0.03, 0)]))
    found = values({"metrics": metrics(tally, ["embed", "chat"])})
    names = "first_byte_p50_latency", "chat_first_byte_p50_latency", "chat_p50_latency"
    assert [found[name] for name in names] == pytest.approx([10, 100, 900], rel=0.001)


def busy_above(rate):
    def spoil(stage, report):
        if stage.rate > rate:
            report.busy_share, report.unsent = 0.99, 1

    return spoil


def test_a_client_without_time_to_spare_gives_no_measurement(monkeypatch):
    result = SimulatedPool(1000, spoil=busy_above(0)).measure(monkeypatch)
    assert result["error"].startswith("The load generator was the limit: it was running or waiting for a CPU 99%")
    assert result["metrics"] == []


@pytest.mark.parametrize(("capacity", "p99_ms"), [(7, 1000), (25, 500), (160, 30), (333, 5000), (1290, 100)])
@pytest.mark.parametrize("most_wait_s", [None, 0.01])
def test_the_search_lands_just_below_the_capacity_in_time(monkeypatch, capacity, p99_ms, most_wait_s):
    pool = SimulatedPool(capacity, most_wait_s=most_wait_s)
    result = pool.measure(monkeypatch, find_capacity=True, p99_ms=p99_ms)
    assert 0.85 * capacity <= values(result)["capacity_rps"] <= capacity
    assert pool.clock_s < 80
    assert max(pool.rates) <= 2 * capacity
    assert [trial["offered_rps"] for trial in result["tables"]["http_capacity"]] == pool.rates


def test_a_hiccup_does_not_decide_the_search(monkeypatch):
    def fail_third_trial(stage, report):
        if len(pool.rates) == 3:
            report.failures += [(due, 0, "status 502") for due, *_ in report.successes]

    pool = SimulatedPool(300, spoil=fail_third_trial)
    assert 255 <= values(pool.measure(monkeypatch, **SEARCH))["capacity_rps"] <= 300


def test_a_rate_that_holds_only_briefly_is_not_the_capacity(monkeypatch):
    def fail_later(stage, report):
        report.failures += [(due, 0, "status 429") for due, *_ in report.successes if due > 5 and stage.rate > 250]

    assert 212 <= values(SimulatedPool(300, spoil=fail_later).measure(monkeypatch, **SEARCH))["capacity_rps"] <= 250


def test_the_search_stays_within_the_highest_rate_allowed(monkeypatch):
    pool = SimulatedPool(1000)
    assert values(pool.measure(monkeypatch, max_rate=50, **SEARCH)) == {"capacity_at_least_rps": 50}
    assert max(pool.rates) == 50


def test_a_tail_that_no_rate_holds_gives_no_capacity(monkeypatch):
    pool = SimulatedPool(1000, delay_s=0.3, spread=0)
    result = pool.measure(monkeypatch, **SEARCH)
    assert result["error"] == "No rate was confirmed. At 0.625 a second: The p99 was 301 ms, above the limit of 200 ms."
    assert result["metrics"] == []


def test_the_limit_of_the_client_is_not_taken_for_the_capacity(monkeypatch):
    result = SimulatedPool(1000, spoil=busy_above(100)).measure(monkeypatch, **SEARCH)
    assert "and maybe more" in result["error"]
    assert "The load generator was the limit" in result["error"]
    assert result["metrics"] == []


def test_the_limit_of_connections_is_not_taken_for_the_capacity(monkeypatch):
    def ten_connections(stage, report):
        report.unsent = stage.rate * 0.1 > 10

    result = SimulatedPool(1000, delay_s=0.1, spoil=ten_connections).measure(monkeypatch, concurrency=10, **SEARCH)
    assert "all 10 connections were in use" in result["error"]
