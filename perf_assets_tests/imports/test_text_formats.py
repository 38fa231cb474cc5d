import pytest

from perf_assets_tests.imports.support import read, write

# Shaped as Go 1.26 prints it with -count 2, for two packages.
GO = """\
goos: linux
goarch: amd64
pkg: m/a
cpu: AMD EPYC
BenchmarkJoin-2     \t     100\t       130 ns/op\t  60.5 MB/s\t   3.000 hits/op\t     64 B/op
BenchmarkJoin-2     \t     100\t       120 ns/op\t  64.5 MB/s\t   3.000 hits/op\t     64 B/op
hello
BenchmarkNoisy-2    \thello
     100\t       645.5 ns/op
--- FAIL: BenchmarkBroken
    a_test.go:5: no GPU
BenchmarkLate-2     \t--- FAIL: BenchmarkLate-2
FAIL\tm/a\t0.455s
pkg: m/b
Unit score better=higher
BenchmarkJoin
BenchmarkJoin-2    \t     100\t         9.5 ns/op\t 7 score
panic: boom
"""
LOCUST = """\
Type,Name,Request Count,Failure Count,Median Response Time,Average Response Time,Requests/s,50%,95%,99%
GET,/a,200,50,3,3.5,4.25,3,7,20
GET,/never,0,0,0,0,0.0,N/A,N/A,N/A
,Aggregated,200,50,3,3.5,4.25,3,7,20
"""


@pytest.mark.parametrize("name", ["bench.txt", "bench.out", "bench"])
def test_go_benchmarks_by_package_with_their_counts_as_samples(tmp_path, name):
    [result] = read(tmp_path / name, GO.replace("\n", "\r\n")).results
    assert {each.name: (each.value, each.best, each.unit, each.better) for each in result.run.reported} == {
        "m/a.BenchmarkJoin-2": (125, 120, "ns/op", "lower"),
        "m/a.BenchmarkJoin-2 MB/s": (62.5, 64.5, "MB/s", "higher"),
        "m/a.BenchmarkJoin-2 hits/op": (3, None, "hits/op", None),
        "m/a.BenchmarkJoin-2 B/op": (64, 64, "B/op", "lower"),
        "m/a.BenchmarkNoisy-2": (645.5, 645.5, "ns/op", "lower"),
        "m/b.BenchmarkJoin-2": (9.5, 9.5, "ns/op", "lower"),
        "m/b.BenchmarkJoin-2 score": (7, 7, "score", "higher"),
    }
    assert list(result.run.skipped) == ["m/a.BenchmarkBroken", "m/a.BenchmarkLate-2", "m/a", "m/b.panic"]
    assert (result.run.status, result.run.environment["cpu"]) == ("succeeded", "AMD EPYC")


def test_locusts_stats_are_one_run_and_its_other_files_are_passed_over(tmp_path):
    write(tmp_path / "out/load_stats.csv", LOCUST)
    write(tmp_path / "out/load_stats_history.csv", "Timestamp,User Count,Name,Requests/s\n1772000000,1,Aggregated,4\n")
    write(tmp_path / "out/load_failures.csv", "Method,Name,Error,Occurrences\n")
    write(tmp_path / "out/load_exceptions.csv", "Count,Message,Traceback,Nodes\n")
    gathered = read(tmp_path / "out")
    [result] = gathered.results
    assert (gathered.problems, gathered.passed_over, len(result.names)) == ([], 3, 12)
    assert [(each.name, each.value, each.better) for each in result.run.reported[:6]] == [
        ("GET /a mean", 3.5, "lower"),
        ("GET /a p50", 3, "lower"),
        ("GET /a p95", 7, "lower"),
        ("GET /a p99", 20, "lower"),
        ("GET /a rate", 4.25, "higher"),
        ("GET /a failure_ratio", 0.25, "lower"),
    ]


@pytest.mark.parametrize(
    ("name", "text", "advice"),
    [
        ("a.csv", "Timestamp,User Count,Name,Requests/s\n1772000000,1,Aggregated,4\n", "Import the _stats.csv"),
        ("a.csv", "command,mean,stddev,median,user,system\nls,1,1,1,1,1\n", "--export-json"),
        ("a.csv", "Running ./b\nname,iterations,real_time,cpu_time,time_unit\na,1,1,1,ns\n", "--benchmark_format=json"),
        ("a.csv", "metric_name,timestamp,metric_value,extra_tags\nvus,1772000000,1,\n", "--summary-export"),
        ("wrk.txt", "Running 10s test\nRequests/sec: 9\n", "no results in a known format: pytest-benchmark"),
    ],
)
def test_another_tools_file_is_refused_with_what_to_import_instead(tmp_path, name, text, advice):
    [problem] = read(tmp_path / name, text).problems
    assert advice in problem
