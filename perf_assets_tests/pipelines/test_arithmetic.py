import csv
import io
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from perf_assets.benchmarks.pipelines.charts import breakdown, timeline
from perf_assets.benchmarks.pipelines.export import pipelines_csv
from perf_assets.benchmarks.pipelines.figures import find_timeline, frames, run_charts
from perf_assets.benchmarks.pipelines.kubernetes import Pod
from perf_assets.benchmarks.pipelines.metrics import measurements
from perf_assets.benchmarks.pipelines.model import PipelineRun, Task, pipeline_rows, run_row, task_rows
from perf_assets.benchmarks.pipelines.tables import PIPELINE_SERVERS, TABLES
from perf_assets.benchmarks.pipelines.tekton import tekton_object
from perf_assets.charts import specification, to_svg
from perf_assets.engines.tekton.watch_clock import WatchClock
from perf_assets.errors import BadInputError
from perf_assets.store import Provenance


def at(seconds):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def task(start, end, name="t", status="succeeded", **fields):
    return Task(name, status, at(start), end and at(end), **fields)


def run(span, *tasks, status="succeeded", name="p-1", **fields):
    times = {"created_at": at(-4), "started_at": at(0), "finished_at": span and at(span)}
    return PipelineRun(name, status, "tekton", "p", name, **times, tasks=tasks, **fields)


def pick(row, *columns):
    return [row.get(column) for column in columns]


def test_parallel_tasks_do_not_make_overhead_negative():
    row = run_row(run(20, task(2, 12), task(3, 8), task(4, 13), task(16, 19)))
    assert pick(row, "queue_s", "duration_s", "task_time_s", "outside_tasks_s") == [4, 20, 27, 6]
    assert pick(row, "before_tasks_s", "between_tasks_s", "after_tasks_s") == [2, 3, 1]


def test_retries_add_time_but_neither_they_nor_skipped_tasks_are_counted():
    attempts = task(0, 3, status="failed"), task(5, 9, attempt=2)
    row = run_row(run(10, *attempts, task(0, 1, kind="custom"), Task("s", "skipped")))
    assert pick(row, "task_count", "custom_task_count", "retry_count", "skipped_task_count") == [2, 1, 1, 1]
    assert pick(row, "task_time_s", "outside_tasks_s") == [8, 3]


def test_tasks_beyond_the_span_are_cut_to_it():
    assert run_row(run(10, task(-2, 3), task(8, 15)))["outside_tasks_s"] == 5
    assert run_row(run(10, task(4, None, status="running"), status="cancelled"))["outside_tasks_s"] == 4


def test_what_is_not_known_is_empty_and_never_zero():
    partial = run_row(run(10, task(0, 3), Task("lost", "unknown")))
    assert pick(partial, "task_count", "task_time_s", "outside_tasks_s") == [2, None, None]
    assert pick(run_row(run(None, task(0, 3), status="running")), "duration_s", "outside_tasks_s") == [None, None]


def test_a_run_that_failed_early_does_not_make_the_pipeline_look_fast():
    found = measurements([run(10), run(20), run(1, status="timed_out", name="p-3")])
    [duration] = [each for each in found if each.name == "p_duration"]
    assert (duration.values, duration.errors) == ([10, 20], ["p-3 timed out"])


@pytest.fixture
def stored(store):
    tasks = task(1, 11, "a"), task(1, 7, "b"), task(12, 14, "loop", kind="custom"), Task("s", "skipped")
    runs = run(19, *tasks, name='=x;"y"/../z', compile_s=0.25, submit_s=0.5), run(90_000, status="failed", name="long")
    store.publish(Provenance("pipelines", "r"), pipeline_rows(("r", each) for each in runs))
    return store


def test_the_csv_has_the_fifteen_columns_with_correct_arithmetic(stored):
    header, first, long = csv.reader(io.StringIO(pipelines_csv(stored, separator=";")), delimiter=";")
    assert dict(zip(header, first, strict=True)) == {
        "Pipeline": '\'=x;"y"/../z',
        "Status": "Succeeded",
        "Compile_Time": "0:00:00.250000",
        "Submit_Time": "0:00:00.500000",
        "Run_Time": "0:00:19",
        "Num_TaskRuns": "2",
        "Num_Runs": "1",
        "Total_TaskRun_Time": "0:00:16",
        "Total_Run_Time": "0:00:02",
        "Total_Time_Spent_On_Tasks": "0:00:18",
        "Time_Spent_Outside_Of_Tasks": "0:00:07",
        "Average_Taskrun_Time": "0:00:08",
        "Average_RunCR_Time": "0:00:02",
        "Total_Number_Of_Tasks": "3",
        "Average_Time_Spent_Outside_Of_Tasks": "0:00:02.333333",
    }
    assert long[:5] == ["long", "Failed", "", "", "25:00:00"]


@pytest.mark.slow
def test_the_export_commands(stored, cli, tmp_path):
    cli("export", "pipelines-csv", "r", "--separator", "tab", "--seconds", "--output", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[2].split("\t")[:5] == ["long", "Failed", "", "", "90000.0"]
    assert "failed on tekton, 90000 s long" in cli("export", "timeline", "long").stdout


def test_a_pipelines_name_gives_its_newest_timeline_unless_a_run_has_that_name(store):
    def copy(seconds, name, pipeline, hour):
        return replace(run(seconds, name=name), pipeline_run_id=name, pipeline=pipeline, created_at=at(3600 * hour))

    runs = copy(11, "a-1", "a", 0), copy(22, "a-2", "a", 1), copy(33, "a-1-1", "a-1", 2)
    store.publish(Provenance("pipelines", "r"), pipeline_rows(("r", each) for each in runs))
    assert "22 s long" in to_svg(find_timeline(store, "a"))
    assert "11 s long" in to_svg(find_timeline(store, "a-1"))


def test_exporting_nothing_says_so(store):
    with pytest.raises(BadInputError, match="no pipeline runs yet"):
        pipelines_csv(store)
    with pytest.raises(BadInputError, match="no pipeline runs of 'nope'"):
        pipelines_csv(store, ["nope"])


def test_charts_show_the_phases_and_the_tasks(stored):
    runs, tasks, *_ = frames(stored.connect(), "r")
    phases = breakdown(runs).data.set_index("phase")["seconds"].to_dict()
    assert phases == {
        "compile": 0.25,
        "submit": 0.5,
        "queue": 4,
        "in tasks": 12,
        "outside tasks": 7,
    }
    bars = timeline(runs.iloc[0], tasks).data
    assert bars[["line", "start", "end"]].to_numpy().tolist()[:4] == [
        ["(whole run)", 0, 19],
        ["a", 1, 11],
        ["b", 1, 7],
        ["loop", 12, 14],
    ]


def stepped(name, start, pod, first, last, end, after=(), **fields):
    times = {"pod_created_at": pod and at(pod), "steps_started_at": at(first), "steps_finished_at": at(last)}
    return task(start, end, name, after=after, **times, **fields)


PHASES = ("controller_s", "pod_start_s", "steps_s", "notice_s")
DIAMOND = run(
    40,
    stepped("a", 1, 2, 4, 6, 7),
    stepped("slow", 8, 10, 11, 20, 22, ("a",)),
    stepped("quick", 8, 9, 10, 12, 24, ("a",)),
    Task("passed-over", "skipped", after=("slow",)),
    stepped("last", 25, 30, 31, 35, 37, ("passed-over",)),
)


def test_a_task_waits_for_the_controller_from_the_end_of_what_it_depends_on():
    assert [pick(row, "task", "is_critical", *PHASES) for row in task_rows(DIAMOND)] == [
        ["a", True, 2, 2, 2, 1],
        ["slow", True, 3, 1, 9, 2],
        ["quick", False, 2, 1, 2, 12],
        ["passed-over", None, None, None, None, None],
        ["last", True, 8, 1, 4, 2],
    ]
    row = run_row(DIAMOND)
    assert pick(row, *(f"critical_{phase}" for phase in PHASES)) == [13, 4, 15, 8]
    assert pick(row, "overhead_s", "task_time_s") == [40 - 2 - 10 - 4, 48]


def test_without_dependencies_a_task_waits_for_the_last_that_ended_before_it():
    unordered = replace(DIAMOND, tasks=tuple(replace(each, after=None) for each in DIAMOND.tasks))
    assert [row["task"] for row in task_rows(unordered) if row.get("is_critical")] == ["a", "quick", "last"]


def test_steps_on_a_node_whose_clock_is_off_keep_their_length():
    [row] = task_rows(run(10, stepped("a", 1, None, 7, 11, 8)))
    assert pick(row, *PHASES) == [1, 3, 4, 0]


def test_tasks_within_one_second_still_form_a_path():
    names = ["c", "b", "a"]
    tasks = [stepped(name, 3, 3, 3, 3, 3, tuple(names[n + 1 : n + 2])) for n, name in enumerate(names)]
    assert [row["controller_s"] for row in task_rows(run(4, *tasks))] == [0, 0, 3]
    assert run_row(run(4, *tasks))["critical_controller_s"] == 3


def test_overhead_is_empty_unless_every_tasks_steps_are_known():
    assert "overhead_s" not in run_row(run(10, stepped("a", 0, 0, 1, 2, 3), task(4, 8)))
    stale = run_row(run(10, stepped("a", 0, 0, 1, 2, 3), task(4, None, status="running")))
    assert not stale.keys() & {"overhead_s", "task_time_s", "outside_tasks_s"}


def test_the_watch_clock_charges_a_pods_wait_for_its_ready_mark_to_the_controller():
    clock, done = WatchClock(), {"conditions": [{"type": "Succeeded", "status": "True"}]}
    for kind, name, seconds, status in (
        *(("PipelineRun", "p-1", 0, {}), ("TaskRun", "t", 0.1, {})),
        *(("TaskRun", "t", 5.5, done), ("PipelineRun", "p-1", 5.75, done)),
    ):
        clock.note_run(tekton_object({"kind": kind, "metadata": {"name": name}, "status": status}), at(seconds))
    for seconds, state, mark in (
        (0.25, "waiting", ""),
        (1, "running", ""),
        (3, "running", "READY"),
        (5.125, "terminated", ""),
    ):
        metadata = {"name": "pod", "annotations": {"tekton.dev/ready": mark}}
        status = {"containerStatuses": [{"name": "step-main", "state": {state: {}}}]}
        clock.note_pod(msgspec.convert({"metadata": metadata, "status": status}, Pod), at(seconds))
    stamped = run(5, replace(stepped("t", 0, 0, 3, 5, 5), task_run="t", pod="pod"))
    row = run_row(replace(stamped, watched=clock.retimed(stamped)))
    assert pick(row, *(f"watch_critical_{phase}" for phase in PHASES)) == [2.25, 0.75, 2.125, 0.625]
    assert pick(row, "overhead_s", "watch_overhead_s") == [3, 3.625]
    assert WatchClock().retimed(stamped) is None


def test_long_benchmarks_and_large_runs_can_be_drawn():
    tasks = [stepped(f"t{n}", 1, 2, 3, 4, 5 + (n == 1299)) for n in range(1300)]
    rows = pipeline_rows([("r", run(7, *tasks, submitted_at=at(0), wait_s=7))])
    rows[PIPELINE_SERVERS] = [
        {"server": server, "sampled_at": at(n), "queue_depth": 9 * (n == 1234)} for n in range(3000) for server in "ab"
    ]
    charts = run_charts(*(table.conform(rows.get(table, [])).to_pandas() for table in TABLES))
    assert "1,000 of 1,300 attempts" in str(specification(charts["timeline-p-1"])["title"])
    assert "t1299" in set(charts["timeline-p-1"].data["line"])
    assert "'queue_depth': 9" in str(specification(charts["servers"]))


def test_the_timeline_shows_the_phases_and_the_critical_path(store):
    store.publish(Provenance("pipelines", "r"), pipeline_rows([("r", DIAMOND)]))
    bars = find_timeline(store, "p").data
    assert bars[bars["line"] == "last"].sort_values("start")[["phase", "start", "end"]].to_numpy().tolist() == [
        ["waiting for the controller", 22, 30],
        ["starting the pod", 30, 31],
        ["running steps", 31, 35],
        ["being noticed", 35, 37],
    ]
    assert set(bars.loc[bars["is_pale"], "line"]) == {"quick"}
