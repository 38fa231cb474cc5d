from datetime import UTC, datetime

import pytest

from perf_assets.errors import BadInputError
from perf_assets_tests.imports.support import import_into, read, rows, write


@pytest.fixture
def file(tmp_path):
    return tmp_path / "results.csv"


def values(gathered):
    assert gathered.problems == []
    return [(each.run.revision, metric.name, metric.value) for each in gathered.results for metric in each.run.reported]


@pytest.mark.parametrize(
    "text",
    [
        "revision,metric,value\nv1,p50,1234.5\nv2,p50,2\n",
        "commit,p50\nv1,1234.5\nv2,2",
        "\ufeff Revision , Metric , VALUE \r\nv1, p50, 1234.5\r\n\r\n,,\r\nv2,p50,2\r\n",
        "Nightly results\nDate,2024-03-01\n\nrevision;metric;value\nv1;p50;1.234,5\nv2;p50;2\n",
        'Commit hash,p50\nv1,"1,234.5"\nv2,2\nTotal,"1,236.5"\n',
        "commit\tp50\nv1\t1\N{NO-BREAK SPACE}234,5\ncommit\tp50\nv2\t2\n",
        "value|name|version\n1.2345e3|p50|v1\n2|p50|v2\n",
        "commit,p50,note\nv1,1234.5,after the upgrade\nv2,2,\nExported by hand\n",
    ],
)
def test_one_table_however_it_was_saved(file, text):
    assert values(read(file, text)) == [("v1", "p50", 1234.5), ("v2", "p50", 2)]


def test_the_optional_columns_of_a_long_table(file):
    text = "suite,revision,metric,value,unit,time,better,host\napi,v1,rate,9,1/s,2024-03-01,Higher is better,arm\n"
    [result] = read(file, text).results
    run, [metric] = result.run, result.run.reported
    assert (run.suite, run.started_at, run.environment) == ("api", datetime(2024, 3, 1, tzinfo=UTC), {"name": "arm"})
    assert (metric.unit, metric.better) == ("1/s", "higher")


def test_missing_values_are_gaps_and_zeros_are_values(file):
    text = "commit,a,b\nv1,,1\nv2,NaN,n/a\nv3,0,inf\nv4,5\n"
    assert values(read(file, text)) == [("v1", "b", 1), ("v3", "a", 0), ("v4", "a", 5)]


def test_repeated_rows_are_repeated_runs_even_with_equal_values(store, file):
    import_into(store, write(file, "revision,metric,value\nv1,a,1\nv1,b,2\nv1,a,1\nv1,b,2\n"))
    assert rows(store, "SELECT count(*), count(DISTINCT run_id) FROM benchmark_metrics") == [(4, 2)]


def test_benchmarks_that_share_a_metric_stay_apart(file):
    text = "revision,metric,benchmark,value\nv1,p99,read,1\nv1,p99,write,9\n"
    assert values(read(file, text)) == [("v1", "read p99", 1), ("v1", "write p99", 9)]


@pytest.mark.parametrize("heading", ["param threads", "parameter_threads", "Param: threads"])
@pytest.mark.parametrize("table", ["commit,{},p99\nv1,1,5\nv1,8,9\n", "commit,{},metric,value\nv1,1,p99,5\nv1,8,p99,9"])
def test_each_value_of_a_parameter_has_its_own_metrics(file, table, heading):
    gathered = read(file, table.format(heading))
    assert values(gathered) == [("v1", "p99 threads=1", 5), ("v1", "p99 threads=8", 9)]
    assert len(gathered.results) == 1


@pytest.mark.parametrize(
    "rows_",
    [
        "status\nv1,5,OK\nv2,6,\nv3,0,Skipped\nv4,0.1,Timed out",
        "success\nv1,5,true\nv2,6,TRUE\nv4,oops,false",
        "success\nv1,5,1\nv2,6,1\nv4,0.1,0",
        "status\nv1,5,✅\nv2,6,OK (rerun)\nv3,,not run\nv4,1,Failed: out of memory",
    ],
)
def test_a_row_marked_failed_is_a_failed_run_and_no_measurement(store, file, rows_):
    import_into(store, write(file, f"commit,a,{rows_}"))
    assert rows(store, "SELECT revision, value FROM benchmark_metrics ORDER BY ALL") == [("v1", 5), ("v2", 6)]
    assert rows(store, "SELECT revision FROM benchmark_runs WHERE status = 'failed'") == [("v4",)]


def test_two_spellings_in_one_run_are_two_metrics(file):
    assert values(read(file, "commit,Mb,MB\nv1,8,1\nv2,,2\n")) == [("v1", "Mb", 8), ("v1", "MB", 1), ("v2", "MB", 2)]


def test_runs_of_one_day_are_in_order_when_the_newest_is_listed_first(store, file):
    import_into(store, write(file, "date,commit,a\n2024-03-02,v3,1\n2024-03-02,v2,1\n2024-03-01,v1,1\n"))
    in_order = "SELECT revision FROM benchmark_runs JOIN imported_runs USING (run_id) ORDER BY arrival"
    assert rows(store, in_order) == [("v1",), ("v2",), ("v3",)]


@pytest.mark.parametrize(
    "time",
    [
        "2024-03-14T02:00:00Z",
        "2024.03.14 3:00:00 +0100",
        "1710381600",
        "1710381600000",
        "14/03/2024 02:00",
        "3/14/2024 2:00 AM",
        "14.03.2024 02:00",
        "14 Mar 2024 02:00",
    ],
)
def test_spellings_of_a_time(file, time):
    assert values(read(file, f"time,a\n{time},1\n")) == [("2024-03-14 02:00:00", "a", 1)]


def test_a_date_and_a_time_in_two_columns(file):
    assert values(read(file, "date,time,a\n2024-03-14,02:00,1\n")) == [("2024-03-14 02:00:00", "a", 1)]


def test_one_date_settles_the_order_for_its_column(file):
    assert [revision for revision, _, _ in values(read(file, "date,a\n01/02/2024,1\n13/02/2024,2\n"))] == [
        "2024-02-01",
        "2024-02-13",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,a\n01/02/2024,1\n", "line 2: '01/02/2024' could have its day or its month first"),
        ("date,a\n13/02/2024,1\n02/14/2024,1\n", "line 3: '02/14/2024' is not a date"),
        ("date,a\nMarch,1\n", "line 2: 'March' is not a date"),
        ('commit,a\nv1,"1,234"\n', "line 2: '1,234' could have decimals or grouped thousands"),
        ("commit;a\nv1;1.234\n", "line 2: '1.234' could have decimals or grouped thousands"),
        ("commit;a\nv1;1,5\nv2;2.5\n", "line 3: '2.5' under 'a' is not a number like 1234,5"),
        ("commit,a\nv1,1,5\n", "line 2 has 3 cells under 2 headings"),
        ("commit,a\nv1,1\nv2,oops\n", "line 3: 'oops' under 'a' is not a number"),
        ("commit,a,b\nv1,12 ms,1\n", "line 2: '12 ms' under 'a' is not a number"),
        ("commit,a\nv1,1\n,2\n", "line 3: it has neither a revision nor a time"),
        ("date,a\n24-03-01,1\n", "line 2: '24-03-01' could have its year first or last"),
        ('commit,a,note\nv1,1,"new disk\nv2,2,\n', "line 2: a quote is left open"),
        ("commit,os,a\nv1,linux,1\nv1,mac,9\n", "--column os=param or --column os=ignore (`columns` in the"),
        ("date,scenario,a\n2024-03-01,read,1\n2024-03-02,write,9\n", "--column scenario=param"),
        ("commit,jdk,metric,value\nv1,17,a,1\nv1,21,a,9\n", "--column jdk=param or --column jdk=metric"),
        ("commit,threads,a\nv1,1,1.5\nv1,8,9.5\n", "lines 2 and 3 measure the same thing"),
        ("commit,load,a\nv1,0.5,1\nv1,0.9,9\nv2,0.5,2\nv2,0.9,8\n", "--column load=param"),
        ("commit,run,threads,a\nv1,1,1,1\nv1,2,1,1\nv1,1,8,9\n", "lines 2 and 4 measure the same thing"),
        ("time,commit,rows,a\n2024-03-01 02:00,v1,10,1\n2024-03-01 02:03,v1,99,9\n", "--column rows=param"),
        ("timestamp,rps\n1772000000,100\n1772000001,101\n", "lines 2 and 3 are 1 s apart, like samples of one test"),
        ("commit,debug,release\nv1,9,1\n", "both 'commit' and 'release' are headings for the revision"),
        ("commit,time\nv1,12.5\n", "If the column was measured, pass --column time=metric"),
        ("date,time,a\n2024-03-01,12.5,1\n", "'12.5' under 'time' is no time of day"),
        ("commit,result\nv1,3\n", "--column result=metric"),
        ("commit,a,run\nv1,3,1.5\n", "--column run=metric"),
        ("commit,metric,value\nv1,p99,1\nv2,P99,2\n", "'p99' and 'P99' under 'metric' may be one name"),
        ("commit,metric,value,unit\nv1,a,1,ms\nv2,a,2,MS.\n", "'ms' and 'MS.' under 'unit' may be one name"),
        ("commit,a,status\nv1,1,200\n", "line 2: '200' under 'status' is no status"),
        ("date,a\n45352,1\n", "line 2: '45352' looks like a spreadsheet's count of days"),
        ("commit,a\nv1,NaN\n", "holds no values"),
        ("commit,a,a\nv1,1,2\n", "two metrics named 'a'"),
        ("revision,metric,value,better\nv1,a,1,faster\n", "line 2: 'faster' is no direction"),
        ("a,b\n1,2\n", "no header that names results"),
        ("commit,a\n", "holds no values"),
        ("commit,caf\xe9\nv1,1\n".encode("latin-1"), "not UTF-8"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(file, text, message):
    gathered = read(file, text)
    assert gathered.results == []
    assert gathered.problems[0].startswith("results.csv: ")
    assert message in gathered.problems[0]


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("commit,debug,release\nv1,9,1\n", {"release": "metric"}, [("debug", 9), ("release", 1)]),
        ("commit,time\nv1,12.5\n", {"Time": "metric"}, [("time", 12.5)]),
        ("commit,threads,a\nv1,1,5\nv1,8,9\n", {"threads": "param"}, [("a threads=1", 5), ("a threads=8", 9)]),
        ("commit,metric,value,stddev\nv1,a,1,0.1\n", {"stddev": "ignore"}, [("a", 1)]),
        ("commit,metric,value,peak\nv1,a,1,3\n", {"peak": "metric"}, [("a", 1), ("a peak", 3)]),
        ("tag,test,ms\nv1,read,4\n", {"tag": "revision", "test": "name", "ms": "value"}, [("read", 4)]),
        ("commit,metric,value\nv1,Mb,8\nv1,MB,1\n", {"metric": "name"}, [("Mb", 8), ("MB", 1)]),
    ],
)
def test_an_option_settles_what_a_column_holds(file, text, columns, expected):
    assert values(read(file, text, columns=columns)) == [("v1", *pair) for pair in expected]


def test_an_unknown_role_is_refused(file):
    with pytest.raises(BadInputError, match="'label' is no role"):
        read(file, "commit,a\nv1,1\n", columns={"a": "label"})


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("commit,a,b\nv1,1,5\nv1,2,6\n", {"repeats": True}),
        ("commit,Run no.,job id,a,b,author\nv1,1,70,1,5,x\nv1,2,71,2,6,y\n", {}),
        ("commit,metric a,metric b\nv1,1,5\nv1,2,6\n", {}),
        ("date,commit,a,b\n2024-03-01,v1,1,5\n2024-03-02,v1,2,6\n", {}),
        ("timestamp,a,b\n1772000000,1,5\n1772000001,2,6\n", {"repeats": True}),
    ],
)
def test_ways_to_say_that_rows_are_repeated_runs(file, text, options):
    results = read(file, text, **options).results
    assert [[metric.value for metric in each.run.reported] for each in results] == [[1, 5], [2, 6]]


@pytest.mark.parametrize("revision", ["", "v1"])
@pytest.mark.parametrize("later", ["2024-03-02 02", "2024-03-01 03"])
def test_rows_of_one_night_are_one_run_though_stamped_seconds_apart(file, revision, later):
    stamps = [
        "2024-03-01 02:00:01,a",
        "2024-03-01 02:00:09,b",
        f"{later}:00:02,new",
        f"{later}:00:05,a",
        f"{later}:01:30,b",
    ]
    text = "commit,time,metric,value\n" + "".join(f"{revision},{stamp},1\n" for stamp in stamps)
    first, second = read(file, text).results
    assert (first.names, second.names) == (["a", "b"], ["new", "a", "b"])
    assert (second.run.revision, second.run.finished_at.second) == (revision or f"{later}:00:02", 30)


def test_a_failed_row_leaves_the_rest_of_its_run(file):
    [result] = read(file, "commit,metric,value,status\nv1,a,1,ok\nv1,gpu,,failed\n").results
    assert (result.run.status, result.names) == ("succeeded", ["a"])
    assert result.run.skipped == {"gpu": "failed: The file marks it so."}


@pytest.mark.parametrize("missing", ["NaN", ""])
def test_a_row_without_a_value_is_a_run_that_can_be_filled_in(store, file, missing):
    counts = "SELECT count(*), count(value) FROM benchmark_runs LEFT JOIN benchmark_metrics USING (run_id)"
    import_into(store, write(file, f"revision,metric,value\nv1,a,1\nv2,a,{missing}\n"))
    assert rows(store, counts) == [(2, 1)]
    import_into(store, write(file, "revision,metric,value\nv1,a,1\nv2,a,10\n"))
    assert rows(store, counts) == [(2, 2)]


def test_names_that_differ_only_in_unicode_form_are_one(file):
    assert values(read(file, "commit,metric,value\nv1,caf\xe9,1\nv2,cafe\u0301,2\n"))[1] == ("v2", "caf\xe9", 2)


def test_a_column_names_each_rows_branch(file):
    results = read(file, "commit,branch,a\nv1,main,1\nv2,fix,2\n").results
    assert [(each.run.branch, each.run.parameters) for each in results] == [("main", {}), ("fix", {})]
    assert "without --branch" in read(file, branch="main").problems[0]


def test_a_revision_option_does_not_flatten_a_history(file):
    assert (
        "differ in their revision. Import it without --revision"
        in read(file, "commit,a\nv1,1\nv2,2\n", revision="v3").problems[0]
    )


PIPELINES = """\
Pipeline,Status,Compile_Time,Submit_Time,Run_Time,Num_TaskRuns,Num_Runs,Total_TaskRun_Time,Total_Run_Time,\
Total_Time_Spent_On_Tasks,Time_Spent_Outside_Of_Tasks,Average_Taskrun_Time,Average_RunCR_Time,Total_Number_Of_Tasks,\
Average_Time_Spent_Outside_Of_Tasks
step20,Succeeded,0:00:00.250000,0:00:01.500000,0:02:52,3,1,0:05:16,0:00:00,0:05:16,-1 day, 23:57:36,0:01:45,0:00:00,4,0:01:19
step21,Completed,0:00:00.250000,0:00:01.500000,0:00:30,2,0,0:00:20,0:00:00,0:00:20,0:00:10,0:00:10,0:00:00,2,0:00:10
step22,Failed,0:00:00.250000,0:00:01.500000,0:00:01,0,0,0:00:00,0:00:00,0:00:00,0:00:01,0:00:00,0:00:00,0,0:00:00
"""  # noqa: E501


@pytest.mark.parametrize("separator", ",;")
def test_a_negative_durations_comma_does_not_shift_the_pipelines_columns(store, tmp_path, separator):
    text = PIPELINES.replace(",", separator).replace("day;", "day,")
    import_into(store, write(tmp_path / "perf_test_20210304_120000_N2_host.csv", text))
    columns = "pipeline, status, duration_s, task_time_s, outside_tasks_s, task_count"
    assert rows(store, f"SELECT {columns} FROM pipeline_runs ORDER BY name") == [
        ("step2", "succeeded", 172, 316, None, 4),
        ("step2", "succeeded", 30, 20, 10, 2),
        ("step2", "failed", 1, 0, 1, 0),
    ]
    assert rows(store, "SELECT value FROM benchmark_samples WHERE name = 'step2_run_minus_tasks'") == [(-144,), (10,)]
    assert rows(store, "SELECT suite, revision, value FROM benchmark_metrics WHERE name = 'step2_duration'") == [
        ("pipelines", "2021-03-04 12:00:00", 101)
    ]


def test_copies_in_our_own_export_are_one_pipeline(store, file):
    names = [*(f"no-op-{copy}" for copy in range(1, 12)), "chain-3-1"]
    lines = (f"{name},Succeeded,0:00:01,0:00:02\n" for name in names)
    import_into(store, write(file, "Pipeline,Status,Compile_Time,Run_Time\n" + "".join(lines)))
    assert rows(store, "SELECT pipeline, count(*) FROM pipeline_runs GROUP BY 1 ORDER BY 1") == [
        ("chain-3", 1),
        ("no-op", 11),
    ]


def test_a_pipelines_file_that_grew_is_still_one_run(store, tmp_path):
    file = tmp_path / "perf_test_20210304_120000_N2_host.csv"
    import_into(store, write(file, "".join(PIPELINES.splitlines(keepends=True)[:2])))
    import_into(store, write(file, PIPELINES))
    assert rows(store, "SELECT count(*), count(DISTINCT run_id) FROM pipeline_runs") == [(3, 1)]
