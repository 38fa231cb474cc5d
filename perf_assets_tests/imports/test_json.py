import pytest

from perf_assets.benchmarks.summaries import metrics_of
from perf_assets_tests.imports.support import import_into, pytest_file, ray_file, read, rows, write


@pytest.fixture
def file(tmp_path):
    return tmp_path / "out.json"


def only_run(file, document):
    [result] = read(file, document).results
    return result.run


def metrics(run):
    return {metric.name: (metric.value, metric.unit, metric.better) for metric in metrics_of(run)}


def test_ray_keeps_its_perf_metrics_and_no_free_text(store, file):
    entries = [("rate", 5, "THROUGHPUT"), ("rate_std", 1, "THROUGHPUT"), ("p50", 2, "LATENCY")]
    entries += [("lost", None, "LATENCY"), ("nan", float("nan"), "LATENCY")]
    keys = ("perf_metric_name", "perf_metric_value", "perf_metric_type")
    document = {"perf_metrics": [dict(zip(keys, entry, strict=True)) for entry in entries]}
    import_into(store, write(file, document | {"time": 3.5, "success": "1", "_peak_process_memory": "--token=hunter2"}))
    assert rows(store, "SELECT name, value, better FROM benchmark_metrics") == [
        ("rate", 5, "higher"),
        ("rate_std", 1, None),
        ("p50", 2, "lower"),
    ]
    assert not any("hunter2" in str(store.query(f"FROM {name}")) for (name,) in rows(store, "SHOW TABLES"))


@pytest.mark.parametrize(("success", "status"), [("1", "succeeded"), (1, "succeeded"), ("0", "failed"), (0, "failed")])
def test_rays_success_flag(file, success, status):
    assert only_run(file, ray_file(a=1) | {"success": success}).status == status


def test_pytest_benchmark_keeps_samples_and_names_the_commit(file):
    run = only_run(file, pytest_file())
    assert (run.suite, run.revision, metrics(run)) == ("shop", "abc1234", {"t.py::test_a[1]": (2, "s", "lower")})
    assert (run.measurements[0].values, run.reported[0].best, run.reported[0].median) == ([1, 1.5, 3.5], 1, 1.5)
    assert "runner-41" not in str(run.environment)


def google(*entries):
    return {"context": {"date": "2024-03-01T10:00:00+00:00", "executable": "./bench"}, "benchmarks": list(entries)}


def test_google_benchmarks_repetitions_are_samples_and_its_aggregates_are_not(file):
    document = google(
        {"name": "BM_a", "real_time": 10, "items_per_second": 4, "time_unit": "us"},
        {"name": "BM_a", "real_time": 20, "items_per_second": 2, "time_unit": "us"},
        {"name": "BM_a_mean", "real_time": 15},
        {"name": "BM_a_stddev", "real_time": 7},
        {"name": "BM_b_mean", "run_name": "BM_b", "run_type": "aggregate", "aggregate_name": "mean", "real_time": 8},
        {"name": "BM_c_mean", "run_type": "iteration", "real_time": 1},
        {"name": "BM_d_BigO", "real_coefficient": 3},
        {"name": "BM_e", "real_time": 0, "skipped": True},
    )
    run = only_run(file, document)
    assert metrics(run) == {
        "BM_a": (15, "us", "lower"),
        "BM_a items_per_second": (3, "1/s", "higher"),
        "BM_b": (8, "ns", "lower"),
        "BM_c_mean": (1, "ns", "lower"),
    }
    assert (run.suite, run.measurements[0].values) == ("bench", [10, 20])


def test_a_google_benchmark_that_reports_an_error_is_not_a_time_of_zero(file):
    run = only_run(file, google({"name": "BM_a", "real_time": 0, "error_occurred": True}))
    assert (run.status, metrics(run)) == ("failed", {})


def test_a_google_benchmark_that_errors_leaves_the_others(file):
    run = only_run(file, google({"name": "gpu", "real_time": 0, "error_occurred": True}, {"name": "a", "real_time": 3}))
    assert (run.status, list(metrics(run)), list(run.skipped)) == ("succeeded", ["a"], ["gpu"])


def test_google_benchmarks_counters_are_metrics(file):
    entry = {
        "name": "a",
        "real_time": 3,
        "iterations": 9,
        "threads": 1,
        "allocs_per_iter": 4,
        "frames": 900,
        "values": 2,
    }
    assert metrics(only_run(file, google(entry))) == {
        "a": (3, "ns", "lower"),
        "a allocs_per_iter": (4, None, "lower"),
        "a frames": (900, None, None),
        "a values": (2, None, None),
    }


def test_hyperfine_2_continues_the_series_of_hyperfine_1(file):
    runs = [{"time_wall_clock": {"value": time, "unit": "second"}, "exit_code": 0} for time in (1, 2, 6)]
    summary = {"time_wall_clock": {"unit": "second", "count": 2, "mean": 5, "min": 4}}
    results = [{"command": "make -j2", "name": "build", "measurements": runs}, {"command": "ls", "summary": summary}]
    run = only_run(file, {"schema_version": 2, "results": results})
    assert metrics(run) == {"build": (3, "s", "lower"), "ls": (5, "s", "lower")}
    assert [(metric.best, metric.median) for metric in run.reported] == [(1, 2), (4, None)]
    assert "schema_version" in read(file, {"schema_version": 3, "results": results}).problems[0]


def test_a_command_that_always_exits_1_is_timed_under_a_name_of_its_own(file):
    run = only_run(file, {"results": [{"command": "lint", "times": [2, 4], "exit_codes": [1, 1]}]})
    assert (run.status, metrics(run)) == ("succeeded", {"lint exit=1": (3, "s", "lower")})
    assert run.skipped == {"lint": "failed: Exit status 1."}


def test_hyperfine_does_not_time_failures(file):
    run = only_run(file, {"results": [{"command": "make", "times": [2, 0.1, 4, 0.1], "exit_codes": [0, 1, 0, None]}]})
    assert metrics(run) == {"make": (3, "s", "lower")}
    assert run.measurements[0].errors == ["Exit status 1.", "Ended by a signal."]


def test_hyperfine_commands_that_differ_only_in_a_parameter_stay_apart(file):
    results = [{"command": "sha256sum", "mean": jobs, "parameters": {"jobs": str(jobs)}} for jobs in (1, 2)]
    assert list(metrics(only_run(file, {"results": results}))) == ["sha256sum jobs=1", "sha256sum jobs=2"]


K6_METRICS = {
    "http_req_duration": ("trend", "time", {"avg": 3, "min": 1, "med": 2, "max": 9, "p(95)": 8}),
    "http_req_duration{name:unused}": ("trend", "time", {"avg": 0, "min": 0, "med": 0, "max": 0}),
    "http_req_sending": ("trend", "time", {"avg": 0.1}),
    "http_reqs": ("counter", "default", {"count": 50, "rate": 5}),
    "vus": ("gauge", "default", {"value": 1, "min": 1, "max": 1}),
}


@pytest.mark.parametrize("is_export", [True, False])
def test_both_forms_of_k6s_summary_give_the_same_metrics(file, is_export):
    failed = {"passes": 5, "fails": 45, "value" if is_export else "rate": 0.1}
    given = {
        name: (values if is_export else {"type": kind, "contains": contains, "values": values})
        | {"thresholds": {"p(95)<500": False}}
        for name, (kind, contains, values) in (K6_METRICS | {"http_req_failed": ("rate", "default", failed)}).items()
    }
    assert metrics(only_run(file, {"root_group": {}, "metrics": given})) == {
        "http_req_duration avg": (3, "ms", "lower"),
        "http_req_duration med": (2, "ms", "lower"),
        "http_req_duration p(95)": (8, "ms", "lower"),
        "http_req_failed": (0.1, None, "lower"),
        "http_reqs rate": (5, "1/s", "higher"),
    }


def test_both_versions_of_bencher_metric_format(file):
    document = {
        "parse": {"Latency": {"value": 88, "lower_value": 87}, "throughput": {"value": 5}, "gas": {"value": 7}},
        "flaky-bencher-ignore": {"latency": {"value": 1}},
        "load": [{"parameters": {"mb": 16}, "measures": {"latency": {"median": 4, "stddev": 1}}}],
    }
    assert metrics(only_run(file, document)) == {
        "parse latency": (88, "ns", "lower"),
        "parse throughput": (5, "1/s", "higher"),
        "parse gas": (7, None, None),
        "flaky latency": (1, "ns", None),
        "load latency median mb=16": (4, "ns", "lower"),
        "load latency stddev mb=16": (1, "ns", None),
    }


def test_a_byte_order_mark_is_no_obstacle(file):
    text = '\ufeff{"results": [{"command": "make", "mean": 1}]}'
    assert metrics(only_run(file, text)) == {"make": (1, "s", "lower")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"perf_metrics": []},', "not valid JSON (Extra data: line 1, column 21)"),
        (ray_file(a="fast"), "$.perf_metrics[0].perf_metric_value"),
        ({"hello": 1}, "no results in a known format"),
        ("", "empty"),
        (ray_file(**{"\ud800": 1}), "not valid Unicode"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(file, content, message):
    [problem] = read(file, content).problems
    assert problem.startswith("out.json: ")
    assert message in problem


def test_the_tools_own_sample_files(store, shared):
    names = (
        "pytest-benchmark",
        "google-benchmark",
        "hyperfine",
        "otava-csv",
        "go",
        "k6",
        "locust",
        "locust-history",
        "bencher",
    )
    imported = import_into(store, *(shared / "data/results" / name for name in names))
    assert [problem.rpartition("/")[2] for problem in imported.problems] == ["test4_run.json: it holds no values."]
    assert rows(store, "SELECT format, count(*) FROM imported_runs GROUP BY ALL ORDER BY ALL") == [
        ("bencher", 1),
        ("csv", 48),
        ("go", 1),
        ("google-benchmark", 3),
        ("hyperfine", 2),
        ("k6", 1),
        ("locust", 1),
        ("pytest-benchmark", 32),
    ]
    assert rows(store, "SELECT value, sample_size FROM benchmark_metrics WHERE name = 'sleep 0.1'") == [
        (pytest.approx(0.10753446), 27)
    ]
