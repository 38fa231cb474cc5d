"""Files from real tools that were once misread, or refused without a way out."""

import pytest

from perf_assets_tests.imports.support import import_into, read, rows


@pytest.fixture
def cases(shared):
    return shared / "cases"


def test_gos_text_is_imported(cases):
    [result] = read(cases / "go-bench-text/bench.txt").results
    assert [(metric.value, metric.unit) for metric in result.run.reported] == [
        (2400, "ns/op"),
        (96, "B/op"),
        (2, "allocs/op"),
    ]


def test_every_name_of_a_parameter_scan_ends_in_its_parameter(cases):
    [result] = read(cases / "hyperfine-parameter-name/bench.json").results
    assert [name.split()[-1] for name in result.names] == ["n=1", "n=2", "n=4"]


@pytest.mark.parametrize(
    ("file", "advice"),
    [
        ("locust-history-as-runs/load_stats_history.csv", "Import the _stats.csv"),
        ("native-csv/hyperfine.csv", "--export-json"),
        ("native-csv/google-benchmark.csv", "--benchmark_format=json"),
    ],
)
def test_a_tools_other_table_is_refused_with_the_way_to_the_right_one(cases, file, advice):
    gathered = read(cases / file)
    assert (gathered.results, advice in gathered.problems[0]) == ([], True)


def test_pytest_benchmarks_hidden_folder_is_found(store, cases):
    import_into(store, cases / "pytest-hidden-storage/project")
    assert rows(store, "SELECT format FROM imported_runs") == [("pytest-benchmark",)]
