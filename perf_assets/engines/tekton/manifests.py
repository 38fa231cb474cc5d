"""PipelineRuns to submit: of a built-in workload, or from a user's file."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from perf_assets.benchmarks.pipelines.workloads import Workload
from perf_assets.errors import BadInputError


def of_workload(workload: Workload, version: str = "v1") -> dict[str, Any]:
    step = {"name": "main", "image": workload.image, "command": list(workload.command)}
    tasks = [
        {"name": name, "taskSpec": {"steps": [step]}} | ({"runAfter": after} if after else {})
        for name, after in workload.tasks.items()
    ]
    return {
        "apiVersion": f"tekton.dev/{version}",
        "kind": "PipelineRun",
        "metadata": {"name": workload.name},
        "spec": {"pipelineSpec": {"tasks": tasks}},
    }


def of_documents(documents: list[dict[str, Any]], parameters: Mapping[str, Any], source: object) -> dict[str, Any]:
    """The file's PipelineRun, fit to run again. Pipelines and Tasks beside it are inlined, not installed."""
    runs = [each for each in documents if each.get("kind") == "PipelineRun"]
    if len(runs) != 1 or not str(runs[0].get("apiVersion")).startswith("tekton.dev/"):
        raise BadInputError(f"{source} holds {len(runs)} Tekton PipelineRuns. Give a file with exactly one.")
    if others := {str(each.get("kind")) for each in documents} - {"PipelineRun", "Pipeline", "Task"}:
        raise BadInputError(f"{source} also holds a {min(others)}. Apply that yourself, and take it out of the file.")
    try:
        return _fresh(runs[0], documents, parameters)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise BadInputError(
            f"{source} is not a well-formed PipelineRun. `kubectl create --dry-run=server -f` can say what is wrong."
        ) from None


def as_v1beta1(run: dict[str, Any]) -> dict[str, Any]:
    """A PipelineRun of v1 with v1beta1's names for its fields."""
    if run.get("apiVersion") != "tekton.dev/v1":
        return run
    run = deepcopy(run) | {"apiVersion": "tekton.dev/v1beta1"}
    spec = run["spec"]
    spec |= spec.pop("taskRunTemplate", None) or {}
    for settings in spec.get("taskRunSpecs") or ():
        _rename(settings, serviceAccountName="taskServiceAccountName", podTemplate="taskPodTemplate")
        _rename(settings, stepSpecs="stepOverrides", sidecarSpecs="sidecarOverrides")
        for container in (*settings.get("stepOverrides", ()), *settings.get("sidecarOverrides", ())):
            _rename(container, computeResources="resources")
    pipeline = spec.get("pipelineSpec") or {}
    for task in (*pipeline.get("tasks", ()), *pipeline.get("finally", ())):
        body = task.get("taskSpec") or {}
        for container in (*body.get("steps", ()), *body.get("sidecars", ()), body.get("stepTemplate") or {}):
            _rename(container, computeResources="resources")
    return run


def _rename(fields: dict[str, Any], **new_names: str) -> None:
    for old, new in new_names.items():
        if old in fields:
            fields[new] = fields.pop(old)


def _fresh(run: dict[str, Any], documents: list[dict[str, Any]], parameters: Mapping[str, Any]) -> dict[str, Any]:
    beside = {(each["kind"], each["metadata"]["name"]): each["spec"] for each in documents if each is not run}

    def inline(holder: dict[str, Any], kind: str) -> None:
        key = kind.lower()
        if found := beside.get((kind, holder.get(f"{key}Ref", {}).get("name"))):
            del holder[f"{key}Ref"]
            holder[f"{key}Spec"] = found

    # A saved run can carry the order that cancelled it.
    spec = {key: value for key, value in run["spec"].items() if key != "status"}
    inline(spec, "Pipeline")
    for part in ("tasks", "finally"):
        for task in spec.get("pipelineSpec", {}).get(part, ()):
            inline(task, "Task")
    if parameters:
        kept = [each for each in spec.get("params") or () if each["name"] not in parameters]
        given = ((name, value if isinstance(value, list | dict) else str(value)) for name, value in parameters.items())
        spec["params"] = [*kept, *({"name": name, "value": value} for name, value in given)]
    metadata = run.get("metadata") or {}
    kept_metadata = {key: dict(metadata.get(key) or {}) for key in ("labels", "annotations")}
    return {"apiVersion": run["apiVersion"], "kind": "PipelineRun", "metadata": kept_metadata, "spec": spec}
