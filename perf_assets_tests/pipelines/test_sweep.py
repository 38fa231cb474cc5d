from datetime import UTC, datetime, timedelta

import pytest

from perf_assets.benchmarks.pipelines.model import PipelineRun
from perf_assets.benchmarks.pipelines.prometheus import Reading, Scraper, read_page, server_row
from perf_assets.benchmarks.pipelines.sweep import Level, load_rows, saturation_sentence
from perf_assets.engines.kfp.backend import KfpBackend
from perf_assets.engines.kfp.options import KfpOptions
from perf_assets.engines.metrics_pages import page_readers
from perf_assets.engines.tekton.options import TektonOptions
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.suites import find_suite
from perf_assets_tests.pipelines.kfp_server import kfp_server
from perf_assets_tests.support import free_port, wait_for

PAGE = b"""# TYPE process_cpu_seconds_total counter
process_cpu_seconds_total 10
process_resident_memory_bytes 2.5e+08
workqueue_depth{name="a"} 3
workqueue_depth{name="b} c"} 4
workqueue_depth_total 100
apiserver_request_duration_seconds_sum{verb="GET"} 2
apiserver_request_duration_seconds_count{verb="GET"} 100
apiserver_request_duration_seconds_sum{verb="WATCH"} 600
apiserver_request_duration_seconds_count{verb="WATCH"} 10"""


def at(seconds):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def runs_at(level, spans, status="succeeded"):
    """From pairs of the seconds at which a run was submitted and was seen to end."""
    return [
        PipelineRun("id", status, submitted_at=at(began), submit_s=0, wait_s=ended - began, level=level.name)
        for began, ended in spans
    ]


def figures(levels, runs):
    return [(round(row["runs_per_minute"], 1), row["is_saturated"]) for row in load_rows(levels, runs)]


def test_concurrency_saturates_where_throughput_stops_following_it():
    levels, runs = [Level.at_concurrency(each) for each in (1, 2, 4, 8)], []
    for level, run_s in zip(levels, (10, 10, 16, 16), strict=True):
        runs += runs_at(level, [(wave * run_s, (wave + 1) * run_s) for wave in range(3)] * level.concurrency)
    assert figures(levels, runs) == [(6, False), (12, False), (15, True), (30, True)]
    assert saturation_sentence(load_rows(levels, runs)).startswith("Saturates between 2 and 4 at a time")


def test_an_engine_keeps_up_with_a_rate_however_long_its_runs_are():
    slow, fast = levels = Level.at_rate(6, 60), Level.at_rate(60, 60)
    runs = runs_at(slow, [(10 * n, 10 * n + 300) for n in range(6)])
    runs += runs_at(fast, [(n, 2 * n + 300) for n in range(60)])
    assert figures(levels, runs) == [(6, False), (30.3, True)]


def test_runs_that_fail_are_no_throughput():
    level = Level.at_rate(60, 3)
    assert figures([level], runs_at(level, [(0, 1), (1, 2), (2, 3)], "failed")) == [(0, True)]


def test_arrivals_do_not_wait_for_earlier_runs(bench, rows):
    with kfp_server("v1beta1") as server:
        server.state.run_s = 1e9

        def end_all_after_the_last_arrival(_request):
            server.state.run_s *= len(server.state.every_run) < 6

        server.fault = end_all_after_the_last_arrival
        bench(KfpBackend(KfpOptions(endpoint=server.url).connect(), "x"), "no-op", levels=[Level.at_rate(600, 0.6)])
    assert rows("SELECT level, rate, runs, succeeded, clock, overhead_s FROM pipeline_loads") == [
        ("r600", 600, 6, 6, "server", 5)
    ]
    assert rows("SELECT epoch(max(submitted_at) - min(submitted_at)) > 0.25 FROM pipeline_runs") == [(True,)]
    assert ("r600_runs_per_minute",) in rows("SELECT name FROM benchmark_metrics")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--workers 2 --concurrency 1,2", "both set the load"),
        ("--rate 1 --concurrency 1,2", "both set the load"),
        ("--duration-s 5", "needs --rate"),
        ("--prometheus a=http://me:secret@localhost", "without a user"),
        ("--prometheus a=ftp://localhost", "neither a URL"),
        ("--backend kfp --context mine", "is for --backend.*tekton"),
    ],
)
def test_options_that_cannot_be_meant_are_refused(options, message):
    with pytest.raises(BadInputError, match=message) as refused:
        find_suite("pipelines").parse(options)
    assert "secret" not in str(refused.value)


def test_a_page_gives_sums_without_watches():
    assert read_page(PAGE) == {"cpu_s": 10, "memory_bytes": 250e6, "queue_depth": 7, "request_s": 2, "requests": 100}


def test_the_real_controllers_page_has_every_figure(shared):
    page = (shared / "data/pipelines/tekton-controller/metrics.txt").read_bytes()
    found = read_page(page)
    assert found.keys() == read_page(PAGE).keys()
    assert f"\nprocess_cpu_seconds_total {found['cpu_s']}\n".encode() in page


def test_rates_are_of_the_time_between_readings_and_absent_across_a_restart():
    first = Reading(at(0), read_page(PAGE))
    second = Reading(at(2), first.values | {"cpu_s": 11, "request_s": 2.5, "requests": 120})
    common = {"sampled_at": at(2), "memory_mb": 250, "queue_depth": 7}
    assert server_row(second, first) == common | {"cpu_cores": 0.5, "request_latency_ms": 25}
    assert server_row(Reading(at(2), first.values), Reading(at(0), second.values)) == common


def scraper(address):
    return Scraper(page_readers({"controller": address}, TektonOptions()), 0.01)


def test_a_wrong_page_is_refused_at_once_and_one_that_fails_later_leaves_a_gap(server, caplog):
    server.files |= {"/metrics": PAGE, "/graph": b"<html>"}
    with pytest.raises(BadInputError, match="page of controller has no CPU"):
        scraper(f"{server.url}/graph")
    with pytest.raises(RunFailedError, match=r"cannot be reached.*prometheus in the Launchpad"):
        scraper(f"127.0.0.1:{free_port()}")
    reader = scraper(server.url)
    server.fault = lambda request: 503
    with reader.scraping():
        wait_for(lambda: len(reader.rows) > 2, "two more readings")
    assert [row.get("queue_depth") for row in reader.rows[:3]] == [7, None, None]
    assert caplog.text.count("have gaps") == 1
