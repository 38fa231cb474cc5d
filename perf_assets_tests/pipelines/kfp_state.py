"""What a stand-in KFP server holds, and the rules of KFP's and kfp-tekton's source. Its runs execute nothing."""

import json
import re
import time
import uuid

import yaml

from perf_assets_tests.pipelines import kfp_records
from perf_assets_tests.pipelines.kfp_records import NEVER, at

DEVELOPMENT = "development"
"""KFP's development line, which has tasks of its own in place of Argo's nodes."""
FILTER_KEYS = {"name": "name", "display_name": "name", "id": "id", "run_id": "id"}


class RefusedError(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


class KfpState:
    def __init__(self, apis, release):
        self.apis, self.release = apis, release
        self.is_v2 = None
        """Of the request that is being answered."""
        self.stale_reads = 0
        """How often an ended run still shows its tasks as they were before: KFP stores them after the run."""
        self.has_tasks = True
        self.experiments, self.pipelines, self.versions, self.runs = {}, {}, {}, {}
        self.every_run = []
        self.multi_user = False
        self.largest_page = 200
        self.run_s = 0
        """Real seconds until a run is reported as ended."""
        self.fails = lambda name: False

    @property
    def is_empty(self):
        return not (self.experiments or self.pipelines or self.versions or self.runs)

    def answer(self, api, method, path, query, body):
        self.is_v2 = api == "v2beta1"
        match method, path.replace(":", "/").strip("/").split("/"):
            case "GET", ["healthz"]:
                return {"multi_user": self.multi_user, "tag_name": self.release}
            case "POST", ["experiments"]:
                return self._named("experiment", self._create_experiment(body))
            case "GET", ["experiments" | "pipelines" as plural]:
                return self._page(plural, getattr(self, plural), query, lambda each: self._named(plural[:-1], each))
            case "POST", ["pipelines", "upload"]:
                pipeline = self.add(self.pipelines, name=query["name"])
                self.add(
                    self.versions, name=query["name"], pipeline=pipeline["id"], spec=next(yaml.safe_load_all(body))
                )
                return self._named("pipeline", pipeline)
            case "GET", ["pipelines", _, "versions"] | ["pipeline_versions"]:
                owner = query.get("resource_key.id") or path.split("/")[2]
                versions = {key: each for key, each in self.versions.items() if each["pipeline"] == owner}
                key = "pipeline_versions" if self.is_v2 else "versions"
                return self._page(key, versions, query, lambda each: self._named("pipeline_version", each))
            case "DELETE", ["pipelines", _, "versions", key] | ["pipeline_versions", key]:
                del self.versions[_get(self.versions, key)["id"]]
            case "DELETE", ["pipelines", key] if any(each["pipeline"] == key for each in self.versions.values()):
                raise RefusedError(400, "Failed to delete pipeline: it has versions")
            case "DELETE", ["pipelines" | "experiments" | "runs" as plural, key]:
                del getattr(self, plural)[_get(getattr(self, plural), key)["id"]]
            case "POST", ["runs"]:
                return self._detail(self._create_run(body))
            case "GET", ["runs"]:
                owner = query.get("experiment_id") or query["resource_reference_key.id"]
                runs = {key: each for key, each in reversed(self.runs.items()) if each["experiment"] == owner}
                return self._page("runs", runs, query, self._listed)
            case "GET", ["runs", key]:
                return self._detail(_get(self.runs, key))
            case "GET", ["runs", key, "tasks"] if self.release == DEVELOPMENT:
                tasks = {each["task_id"]: each for each in self._tasks(_get(self.runs, key), kfp_records.tasks)}
                return self._page("tasks", tasks, query, dict)
            case "POST", ["runs", key, "terminate"]:
                if self._state(_get(self.runs, key)) != "Running":
                    raise RefusedError(400, "Failed to terminate a run: it has finished")
                self.runs[key]["terminated"] = True
            case _:
                raise RefusedError(404, "Not Found")
        return {}

    def add(self, table, **fields):
        item = {"id": str(uuid.uuid4()), "began": time.monotonic(), **fields}
        table[item["id"]] = item
        return item

    def _create_experiment(self, body):
        name, namespace = body.get("display_name") or body["name"], body.get("namespace") or _owner(body, "NAMESPACE")
        if self.multi_user != bool(namespace):
            raise RefusedError(400, "An experiment has a namespace exactly in multi-user mode")
        if any(each["name"] == name for each in self.experiments.values()):
            raise RefusedError(409, "The name already exists")
        return self.add(self.experiments, name=name, description=body["description"], namespace=namespace)

    def _create_run(self, body):
        experiment = _get(self.experiments, body.get("experiment_id") or _owner(body, "EXPERIMENT"))
        version = body.get("pipeline_version_reference", {}).get("pipeline_version_id") or _owner(
            body, "PIPELINE_VERSION"
        )
        spec = _get(self.versions, version)["spec"] if version else body["pipeline_spec"]
        if manifest := spec.get("workflow_manifest") or spec.get("pipeline_manifest"):
            spec = json.loads(manifest)
        if spec.get("kind") == "PipelineRun":
            self._check_pipeline_run(spec)
        name = body.get("display_name") or body["name"]
        self.every_run.append(self.add(self.runs, name=name, experiment=experiment["id"], spec=spec, request=body))
        return self.every_run[-1]

    def _check_pipeline_run(self, spec):
        if self.release < "1.8" and spec["apiVersion"] != "tekton.dev/v1beta1":
            raise RefusedError(
                400, f"Unsupported argo version. Expected: tekton.dev/v1beta1. Received: {spec['apiVersion']}"
            )
        name = f"{spec['metadata'].get('name', '')}-{uuid.uuid4().hex[:5]}"
        if not re.fullmatch(r"[a-z0-9][-a-z0-9.]*", name):
            raise RefusedError(500, f"Failed to create a workflow: metadata.name: Invalid value: {name}")

    def _named(self, kind, item):
        described = {"description": item["description"]} if "description" in item else {}
        return {
            f"{kind}_id" if self.is_v2 else "id": item["id"],
            "display_name" if self.is_v2 else "name": item["name"],
            **described,
        }

    def _page(self, key, table, query, render):
        items = list(table.values())
        for rule in json.loads(query.get("filter", "{}")).get("predicates", ()):
            field, operation = FILTER_KEYS[rule["key"]], rule.get("op", rule.get("operation"))
            wanted = rule["string_values"]["values"] if operation == "IN" else [rule["string_value"]]
            if operation == "IS_SUBSTRING":
                items = [each for each in items if wanted[0] in each[field]]
            else:
                items = [each for each in items if each[field] in wanted]
        first = int(query.get("page_token", 0))
        after = first + min(int(query.get("page_size", 20)), self.largest_page)
        more = {"next_page_token": str(after)} if after < len(items) else {}
        return {key: [render(each) for each in items[first:after]], "total_size": len(items), **more} if items else {}

    def _state(self, run):
        if run.get("terminated"):
            return "Failed"
        if time.monotonic() - run["began"] < self.run_s:
            return "Running"
        return "Failed" if self.fails(run["name"]) else "Succeeded"

    def _run(self, run):
        state = self._state(run)
        end = NEVER if state == "Running" else at(kfp_records.end_of(run["spec"]))
        shown = {"state": state.upper()} if self.is_v2 else {"status": state}
        return self._named("run", run) | shown | {"created_at": at(0), "finished_at": end}

    def _listed(self, run):
        """v2beta1 lists whole runs."""
        run["listed_as_ended"] = run.get("listed_as_ended", 0) + (self._state(run) != "Running")
        if not self.is_v2 or self.release == DEVELOPMENT or not self.has_tasks:
            return self._run(run)
        details = kfp_records.task_details(run["spec"], self._state(run))
        return self._run(run) | {"pipeline_spec": run["spec"], "run_details": {"task_details": details}}

    def _tasks(self, run, shape):
        state = self._state(run)
        if run.get("listed_as_ended"):
            run["reads"] = run.get("reads", 0) + 1
            state = "Running" if run["reads"] <= self.stale_reads else state
        return shape(run["spec"], state) if self.has_tasks else []

    def _detail(self, run):
        flat, spec = self._run(run), run["spec"]
        if not self.is_v2:
            record = kfp_records.pipeline_run if spec.get("kind") == "PipelineRun" else kfp_records.workflow
            return {"run": flat, "pipeline_runtime": {"workflow_manifest": json.dumps(record(spec, self._state(run)))}}
        if self.release == DEVELOPMENT or not self.has_tasks:
            return flat
        return flat | {"run_details": {"task_details": self._tasks(run, kfp_records.task_details)}}


def _get(table, key):
    if key not in table:
        raise RefusedError(404, f"{key} not found")
    return table[key]


def _owner(body, kind):
    return next(
        (each["key"]["id"] for each in body.get("resource_references", ()) if each["key"]["type"] == kind), None
    )
