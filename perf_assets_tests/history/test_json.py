import pytest

from perf_assets.benchmarks.summaries import metrics_of
from perf_assets_tests.history.builders import import_into, ray_file, read, rows, write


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
    document = {
        "machine_info": {"node": "runner-41", "system": "Linux", "python_version": "3.12.4"},
        "commit_info": {"id": "abc1234", "project": "shop", "time": "2024-03-01T10:00:00+01:00"},
        "datetime": "2024-03-02T00:00:00",
        "benchmarks": [{"fullname": "t.py::test_a[1]", "stats": {"mean": 2, "rounds": 3, "data": [1, 2, 3]}}],
    }
    run = only_run(file, document)
    assert (run.suite, run.revision, metrics(run)) == ("shop", "abc1234", {"t.py::test_a[1]": (2, "s", "lower")})
    assert run.measurements[0].values == [1, 2, 3]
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


def test_hyperfine_does_not_time_failures(file):
    run = only_run(file, {"results": [{"command": "make", "times": [2, 0.1, 4, 0.1], "exit_codes": [0, 1, 0, None]}]})
    assert metrics(run) == {"make": (3, "s", "lower")}
    assert run.measurements[0].errors == ["Exit status 1.", "Ended by a signal."]


def test_hyperfine_commands_that_differ_only_in_a_parameter_stay_apart(file):
    results = [{"command": "make", "mean": jobs, "parameters": {"jobs": str(jobs)}} for jobs in (1, 2)]
    assert list(metrics(only_run(file, {"results": results}))) == ["make jobs=1", "make jobs=2"]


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
    names = ("pytest-benchmark", "google-benchmark", "hyperfine", "otava-csv")
    imported = import_into(store, *(shared / "data/results" / name for name in names))
    assert [problem.rpartition("/")[2] for problem in imported.problems] == ["test4_run.json: it holds no values."]
    assert rows(store, "SELECT format, count(*) FROM imported_runs GROUP BY ALL ORDER BY ALL") == [
        ("csv", 48),
        ("google-benchmark", 3),
        ("hyperfine", 2),
        ("pytest-benchmark", 32),
    ]
    assert rows(store, "SELECT value, sample_size FROM benchmark_metrics WHERE name = 'sleep 0.1'") == [
        (pytest.approx(0.10753446), 27)
    ]
