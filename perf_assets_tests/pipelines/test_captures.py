import pytest
import yaml

from perf_assets.benchmarks.pipelines.captures import Document, holds_tekton, read_captures
from perf_assets.benchmarks.pipelines.model import run_row
from perf_assets.errors import BadInputError


def status(start=0, end=10, outcome="True", reason="Succeeded", **more):
    times = {"startTime": f"2026-01-01T00:00:{start:02}Z", "completionTime": f"2026-01-01T00:00:{end:02}Z"}
    return {"conditions": [{"type": "Succeeded", "status": outcome, "reason": reason}], **times, **more}


def item(kind, name, state, version="v1", **metadata):
    return {
        "apiVersion": f"tekton.dev/{version}",
        "kind": kind,
        "metadata": {"name": name, **metadata},
        "status": state,
    }


def read(*contents):
    documents = [Document(f"file{number}", "hash", content) for number, content in enumerate(contents)]
    return [capture.pipeline_run for capture in read_captures(documents)]


@pytest.mark.parametrize(
    ("outcome", "reason", "expected"),
    [
        ("True", "Completed", "succeeded"),
        (True, "Succeeded", "succeeded"),
        ("False", "CouldntGetTask", "failed"),
        ("False", "PipelineRunCouldntCancel", "failed"),
        ("False", "Cancelled", "cancelled"),
        ("False", "PipelineRunTimeout", "timed_out"),
        ("Unknown", "Cancelled", "running"),
    ],
)
def test_the_status_decides_and_the_reason_refines(outcome, reason, expected):
    [run] = read(item("PipelineRun", "r", status(outcome=outcome, reason=reason)))
    assert run.status == expected


def test_a_task_that_is_embedded_referred_to_and_given_whole_counts_once():
    state = status(
        taskRuns={"r-a": {"pipelineTaskName": "a", "status": status(1, 4)}, "r-s": {"pipelineTaskName": "s"}},
        runs={"r-c": {"pipelineTaskName": "c", "status": status(5, 6)}},
        childReferences=[{"kind": "TaskRun", "name": "r-a", "pipelineTaskName": "a"}],
        skippedTasks=[{"name": "s"}],
    )
    [run] = read(item("PipelineRun", "r", state, "v1beta1"), [item("TaskRun", "r-a", status(1, 4))])
    assert [(each.task, each.kind, each.status, each.duration_s) for each in run.tasks] == [
        ("a", "task", "succeeded", 3),
        ("c", "custom", "succeeded", 1),
        ("s", "task", "skipped", None),
    ]


def test_earlier_attempts_get_rows_with_or_without_dates():
    undated = {"conditions": [{"type": "Succeeded", "status": "False", "reason": "TaskRunTimeout"}]}
    retried = status(6, 9, retriesStatus=[undated, status(2, 4, "False", "Failed")])
    [run] = read([item("PipelineRun", "r", status()), item("TaskRun", "r-a", retried)])
    assert [(each.attempt, each.status, each.duration_s) for each in run.tasks] == [
        (1, "timed_out", None),
        (2, "failed", 2),
        (3, "succeeded", 3),
    ]


def test_a_name_ties_a_task_to_the_longest_run_name_in_its_namespace_and_time():
    runs = [
        item("PipelineRun", "build", status(0, 10), namespace="a"),
        item("PipelineRun", "build-2", status(0, 10), namespace="b"),
        item("PipelineRun", "build-2", status(0, 10), namespace="a"),
        item("PipelineRun", "build-2", status(20, 30), namespace="a"),
    ]
    found = read(runs, [item("TaskRun", "build-2-test", status(21, 22), namespace="a")])
    assert [[each.task for each in run.tasks or ()] for run in found] == [[], [], [], ["test"]]


def test_a_run_captured_while_running_and_again_when_done_counts_once():
    [run] = read(*(item("PipelineRun", "r", status(outcome=each), uid="u") for each in ("True", "Unknown")))
    assert (run.pipeline_run_id, run.status) == ("u", "succeeded")


def test_a_run_without_its_tasks_has_no_task_times_rather_than_none_spent():
    [run] = read({"kind": "List", "items": [item("PipelineRun", "r", status())]})
    assert run_row(run)["duration_s"] == 10
    assert not run_row(run).keys() & {"task_count", "task_time_s", "outside_tasks_s"}


def test_only_submitted_runs_are_results():
    assert not holds_tekton(item("PipelineRun", "definition", None))
    assert not holds_tekton(yaml.safe_load("&loop [*loop, 3, {kind: [], items: 2}]"))
    bare = {"metadata": {"name": "r"}, "status": status()}
    assert holds_tekton({"apiVersion": "tekton.dev/v1", "kind": "PipelineRunList", "items": [bare]})


def test_bad_captures_are_named():
    with pytest.raises(BadInputError, match=r"file0: object 1, a PipelineRun.*status\.startTime"):
        read(item("PipelineRun", "r", status(startTime="yesterday")))
    with pytest.raises(BadInputError, match="no PipelineRun was given for 1 TaskRun"):
        read(item("TaskRun", "t", status()))


def test_importing_real_captures(cli, shared, rows):
    folders = [shared / "data" / "pipelines" / name for name in ("tekton-dashboard", "retryable-pipeline")]
    assert "LICENSE" not in cli("import", *folders).stderr
    cli("import", folders[0])
    columns = "pipeline, status, duration_s, task_count, task_time_s, outside_tasks_s"
    assert rows(f"SELECT {columns} FROM pipeline_runs ORDER BY 1") == [
        ("demo-pipeline", "failed", 172, 3, 316, 0),
        ("sample", "succeeded", 23, 2, 23, 0),
    ]
    assert rows("SELECT task, status, duration_s FROM pipeline_tasks ORDER BY 1") == [
        ("build-skaffold-app", "failed", 144),
        ("build-skaffold-web", "failed", 159),
        ("skaffold-unit-tests", "succeeded", 13),
        ("task1", "succeeded", 16),
        ("task2", "succeeded", 7),
    ]
