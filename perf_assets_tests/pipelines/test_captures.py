import base64
import gzip
import json

import pytest
import yaml

from perf_assets.benchmarks.pipelines.captures import Document, holds_runs, may_hold_runs, read_captures
from perf_assets.benchmarks.pipelines.model import run_row, task_rows
from perf_assets.errors import BadInputError
from perf_assets_tests.pipelines import kfp_records
from perf_assets_tests.pipelines.kfp_records import at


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
    assert not holds_runs(item("PipelineRun", "definition", None))
    assert not holds_runs(yaml.safe_load("&loop [*loop, 3, {kind: [], items: 2}]"))
    bare = {"metadata": {"name": "r"}, "status": status()}
    assert holds_runs({"apiVersion": "tekton.dev/v1", "kind": "PipelineRunList", "items": [bare]})


def test_bad_captures_are_named():
    with pytest.raises(BadInputError, match=r"file0: object 1, a PipelineRun.*status\.startTime"):
        read(item("PipelineRun", "r", status(startTime="yesterday")))
    with pytest.raises(BadInputError, match="no PipelineRun was given for 1 TaskRun"):
        read(item("TaskRun", "t", status()))


@pytest.mark.slow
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


@pytest.mark.parametrize(("name", "lengths"), [("idle", [(2, 22)]), ("loaded", [(2, 119), (3, 1)])])
@pytest.mark.slow
def test_on_the_real_controller_steps_take_2_s_and_the_phases_add_up(cli, shared, rows, name, lengths):
    cli("import", shared / "data/pipelines/tekton-controller" / f"{name}.json")
    assert (
        rows("SELECT steps_s, count(*) FROM pipeline_tasks WHERE status <> 'skipped' GROUP BY 1 ORDER BY 1") == lengths
    )
    phases = " + ".join(f"critical_{phase}_s" for phase in ("controller", "pod_start", "steps", "notice"))
    assert rows(f"SELECT DISTINCT {phases} = duration_s, overhead_s > 0 FROM pipeline_runs") == [(True, True)]
    if name == "idle":
        # A retried task, a matrix after it, and `finally`: four steps of 2 s in a row.
        assert rows("SELECT duration_s, overhead_s FROM pipeline_runs WHERE pipeline = 'mix-1'") == [(12, 4)]
    else:
        assert rows("SELECT avg(critical_controller_s) > 3 * avg(critical_pod_start_s) FROM pipeline_runs") == [(True,)]


def case(shared, name):
    [file] = (shared / "cases" / f"tekton-{name}").glob("*.json")
    return file


def test_an_object_without_its_kind_is_known_by_its_fields(shared):
    [run] = read(json.loads(case(shared, "no-kind").read_text()))
    assert (run.status, run.duration_s) == ("succeeded", 60)


def test_a_nested_run_is_a_task_of_its_parent_and_a_run_of_its_own(shared):
    runs = {run.name: run_row(run) for run in read(json.loads(case(shared, "pipeline-in-pipeline").read_text()))}
    assert {name: (row["task_time_s"], row["outside_tasks_s"]) for name, row in runs.items()} == {
        "outer": (97, 3),
        "outer-scan": (85, 2),
    }


@pytest.mark.slow
def test_an_unfinished_run_is_pending_and_the_others_are_judged(cli, shared, rows):
    assert "Failed" not in cli("import", case(shared, "still-running")).stderr
    assert rows("SELECT status, count(*) FROM benchmark_runs GROUP BY 1 ORDER BY 1") == [
        ("running", 1),
        ("succeeded", 8),
    ]
    cli("check")


def test_a_step_that_never_started_took_no_time():
    stamps = {"startedAt": "2026-01-01T00:00:01Z", "finishedAt": "2026-01-01T00:00:09Z"}
    steps = [{"terminated": stamps | {"reason": "TaskRunImagePullFailed"}}]
    state = status(1, 9, "False", "TaskRunImagePullFailed", podName="p", steps=steps)
    task = item("TaskRun", "r-a", state, creationTimestamp=stamps["startedAt"])
    [run] = read([item("PipelineRun", "r", status(0, 10, "False", "Failed")), task])
    assert [(row["pod_start_s"], row["steps_s"]) for row in task_rows(run)] == [(8, 0)]
    assert run_row(run)["overhead_s"] == 10


def test_using_a_result_is_waiting_for_its_task():
    tasks = [{"name": "a"}, {"name": "b"}, {"name": "c", "params": [{"name": "x", "value": "$(tasks.a.results.x)"}]}]
    spans = {"a": (0, 2), "b": (0, 4), "c": (5, 9)}
    children = [item("TaskRun", f"r-{name}", status(*span)) for name, span in spans.items()]
    [run] = read([item("PipelineRun", "r", status(pipelineSpec={"tasks": tasks})), *children])
    assert [(row["ready_s"], row["is_critical"]) for row in task_rows(run)] == [(0, True), (0, False), (2, True)]


@pytest.mark.slow
def test_argos_own_example_has_an_attempt_for_each_pod(cli, shared, rows):
    cli("import", shared / "data/pipelines/argo/dag_retry_succeeded.yaml")
    assert rows("SELECT task, attempt, status, controller_s, steps_s, steps_source FROM pipeline_tasks ORDER BY 2") == [
        ("step1", 1, "failed", 0, 7, "pod"),
        ("step1", 2, "failed", 1, 9, "pod"),
        ("step1", 3, "succeeded", 1, 7, "pod"),
    ]
    assert rows("SELECT backend, pipeline, retry_count FROM pipeline_runs") == [("argo", "dag-with-retries", 2)]


def test_yaml_as_powershell_saves_it_is_recognised():
    assert may_hold_runs("apiVersion: argoproj.io/v1alpha1".encode("utf-16"))
    assert not may_hold_runs(b"apiVersion: apps/v1")


def kfp_workflow():
    return kfp_records.workflow({"root": {"dag": {"tasks": {"load": {}, "train": {}}}}}, "Succeeded")


def test_a_kfp_workflow_with_its_pods_gives_the_containers_own_times():
    workflow, pods = kfp_workflow(), []
    for node_id, node in workflow["status"]["nodes"].items():
        if node["displayName"] == "executor":
            began = 5 + 10 * len(pods)
            states = {"main": (began + 2, began + 4), "wait": (began + 1, began + 5)}
            containers = [
                {"name": name, "state": {"terminated": {"startedAt": at(start), "finishedAt": at(end)}}}
                for name, (start, end) in states.items()
            ]
            metadata = {
                "name": f"pod-{node_id}",
                "creationTimestamp": at(began),
                "labels": {"workflows.argoproj.io/workflow": "run"},
                "annotations": {"workflows.argoproj.io/node-id": node_id},
            }
            pods.append({"kind": "Pod", "metadata": metadata, "status": {"containerStatuses": containers}})
    [run] = read(workflow, {"kind": "List", "items": pods})
    columns = ("task", "controller_s", "pod_start_s", "steps_s", "notice_s")
    assert [[row[each] for each in columns] for row in task_rows(run)] == [["load", 3, 2, 2, 1], ["train", 5, 2, 2, 1]]
    assert (run.pipeline, run_row(run)["overhead_s"]) == ("example", 16)
    with pytest.raises(BadInputError, match="only pods"):
        read(pods)


def test_a_large_workflows_nodes_are_compressed():
    workflow = kfp_workflow()
    packed = base64.b64encode(gzip.compress(json.dumps(workflow["status"].pop("nodes")).encode())).decode()
    workflow["status"]["compressedNodes"] = packed
    assert run_row(read(workflow)[0])["task_time_s"] == 10
    workflow["status"]["compressedNodes"] = packed[:40]
    with pytest.raises(BadInputError, match="compressedNodes is damaged"):
        read(workflow)


@pytest.mark.parametrize(
    ("spec", "message", "expected"),
    [
        ({}, "child 'x' failed", "failed"),
        ({"shutdown": "Terminate"}, "Stopped with strategy 'Terminate'", "cancelled"),
        ({"activeDeadlineSeconds": 0}, "Step exceeded its deadline", "cancelled"),
        ({"activeDeadlineSeconds": 9}, "Step exceeded its deadline", "timed_out"),
    ],
)
def test_how_a_workflow_ended(spec, message, expected):
    workflow = kfp_workflow() | {"spec": spec}
    workflow["status"] |= {"phase": "Failed", "message": message}
    assert read(workflow)[0].status == expected
