"""What KFP's engines record of a run, in the shapes of KFP's and Argo's source. The times are made up.

A run is queued for 2 s. Its tasks then take turns of 10 s: 3 s for the driver, 5 s for the pod, and 2 s until the
controller's next reconcile.
"""

from datetime import UTC, datetime, timedelta

CREATED = datetime(2026, 1, 1, tzinfo=UTC)
NEVER = "1970-01-01T00:00:00Z"


def at(seconds):
    return f"{CREATED + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


def turns(spec):
    """When each task's turn begins."""
    if "root" in spec:
        names = spec["root"]["dag"]["tasks"]
    else:
        names = [
            task["name"] for task in (spec["spec"].get("pipelineSpec") or spec["spec"]["templates"][0]["dag"])["tasks"]
        ]
    return {name: 2 + 10 * number for number, name in enumerate(names)}


def end_of(spec):
    return 2 + 10 * len(turns(spec))


def workflow(spec, phase):
    """KFP 2 gives each task a driver's pod, and a DAG of the task's name around a pod named `executor`."""
    nodes, end = {}, end_of(spec)

    def add(parent, boundary, name, kind, template, start, finish):
        node_id = f"run-{len(nodes)}"
        is_over = phase != "Running" or finish < end - 2
        nodes[node_id] = {
            "name": f"{nodes[boundary]['name']}.{name}" if boundary else name,
            "displayName": name,
            "type": kind,
            "templateName": template,
            "phase": phase if finish >= end - 2 else "Succeeded",
            "startedAt": at(start),
            "finishedAt": at(finish) if is_over else None,
        } | ({"boundaryID": boundary} if boundary else {})
        if parent:
            nodes[parent].setdefault("children", []).append(node_id)
        return node_id

    last = group = add(None, None, "run", "DAG", "entrypoint", 2, end)
    if "root" in spec:
        driver = add(group, group, "root-driver", "Pod", "system-dag-driver", 2, 2)
        last = group = add(driver, group, "root", "DAG", "root", 2, end)
    for name, turn in turns(spec).items():
        if "root" in spec:
            driver = add(last, group, f"{name}-driver", "Pod", "system-container-driver", turn, turn + 2)
            wrapper = add(driver, group, name, "DAG", "system-container-executor", turn + 3, turn + 10)
            last = add(wrapper, wrapper, "executor", "Pod", "system-container-impl", turn + 3, turn + 8)
        else:
            last = add(last, group, name, "Pod", "step", turn + 3, turn + 8)
    status = {"phase": phase, "startedAt": at(2), "finishedAt": None if phase == "Running" else at(end), "nodes": nodes}
    metadata = {"name": "run", "generateName": "example-", "uid": "u", "creationTimestamp": at(2)}
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": metadata, "status": status}


def task_details(spec, phase):
    """One for each node. None has its node's id or type, so that the ids of its children lead nowhere."""
    return [
        {
            "task_id": f"task-{number}",
            "display_name": node["displayName"],
            "create_time": at(2),
            "start_time": node["startedAt"],
            "end_time": node["finishedAt"] or "0001-01-01T00:00:00Z",
            "state": node["phase"].upper(),
            "child_tasks": [{"pod_name": child} for child in node.get("children", ())],
        }
        for number, node in enumerate(reversed(workflow(spec, phase)["status"]["nodes"].values()))
    ]


def tasks(spec, phase):
    """As the development line has them: made by the driver, and ended by the launcher."""
    root = {"name": "ROOT", "task_id": "root", "type": "ROOT", "state": phase.upper(), "create_time": at(2)}
    return [root] + [
        {"name": name, "task_id": name, "type": "RUNTIME", "state": phase.upper(), "create_time": at(turn + 1)}
        | ({} if phase == "Running" else {"end_time": at(turn + 8)})
        for name, turn in turns(spec).items()
    ]


def pipeline_run(spec, phase):
    """kfp-tekton's agent embeds the TaskRuns."""

    def status(start, end):
        outcome = {"Succeeded": "True", "Failed": "False", "Running": "Unknown"}[phase]
        conditions = [{"type": "Succeeded", "status": outcome, "reason": phase}]
        return {"conditions": conditions, "startTime": at(start), "completionTime": at(end)}

    embedded = {}
    for name, turn in turns(spec).items():
        step = {"name": "main", "terminated": {"startedAt": at(turn + 4), "finishedAt": at(turn + 7)}}
        embedded[name] = {"pipelineTaskName": name, "status": status(turn + 3, turn + 8) | {"steps": [step]}}
    return spec | {"status": status(2, end_of(spec)) | {"taskRuns": embedded}}
