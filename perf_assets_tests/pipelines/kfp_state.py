"""What a stand-in KFP server holds, and the rules that it enforces. Its runs execute nothing: their times are made up.

A run is queued for 2 s, and then its tasks take 5 s each, one after another, with 3 s before each.
"""

import json
import time
import uuid
from datetime import UTC, datetime, timedelta

import yaml

CREATED = datetime(2026, 1, 1, tzinfo=UTC)
NEVER = "1970-01-01T00:00:00Z"


class RefusedError(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


def at(seconds):
    return f"{CREATED + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


class KfpState:
    def __init__(self, api):
        self.api, self.is_v2 = api, api == "v2beta1"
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

    def answer(self, method, path, query, body):
        match method, path.replace(":", "/").strip("/").split("/"):
            case "GET", ["healthz"]:
                return {"multi_user": self.multi_user, "tag_name": "2.17.0"}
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
                return self._page("runs", runs, query, self._run)
            case "GET", ["runs", key]:
                return self._detail(_get(self.runs, key))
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
        name = body.get("display_name") or body["name"]
        self.every_run.append(self.add(self.runs, name=name, experiment=experiment["id"], spec=spec, request=body))
        return self.every_run[-1]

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
            is_exact, text = rule.get("op", rule.get("operation")) == "EQUALS", rule["string_value"]
            items = [each for each in items if (text == each["name"] if is_exact else text in each["name"])]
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
        end = NEVER if state == "Running" else at(2 + 8 * len(_task_names(run["spec"])))
        shown = {"state": state.upper()} if self.is_v2 else {"status": state}
        return self._named("run", run) | shown | {"created_at": at(0), "finished_at": end}

    def _detail(self, run):
        flat, state = self._run(run), self._state(run)
        times = {name: (5 + 8 * n, 10 + 8 * n) for n, name in enumerate(_task_names(run["spec"]))}
        nodes = [("root", 2, 2 + 8 * len(times), "DAG"), *((name, *span, "Pod") for name, span in times.items())]
        if self.is_v2:
            nodes += [(f"{name}-driver", start - 3, start, "") for name, (start, _) in times.items()]
            nodes += [("executor", *span, "") for span in times.values()]
            details = [
                {"display_name": name, "start_time": at(start), "end_time": at(end), "state": state.upper()}
                for name, start, end, _ in nodes
            ]
            return flat | {"run_details": {"task_details": details}}
        if run["spec"].get("kind") == "PipelineRun":
            embedded = {
                name: {"pipelineTaskName": name, "status": _tekton(state, *span)} for name, span in times.items()
            }
            status = _tekton(state, 2, 2 + 8 * len(times)) | {"taskRuns": embedded}
        else:
            fields = ("name", "displayName", "startedAt", "finishedAt", "type", "phase")
            rows = ((name, name, at(start), at(end), kind, state) for name, start, end, kind in nodes)
            status = {"nodes": {row[0]: dict(zip(fields, row, strict=True)) for row in rows}}
        return {"run": flat, "pipeline_runtime": {"workflow_manifest": json.dumps(run["spec"] | {"status": status})}}


def _get(table, key):
    if key not in table:
        raise RefusedError(404, f"{key} not found")
    return table[key]


def _owner(body, kind):
    return next(
        (each["key"]["id"] for each in body.get("resource_references", ()) if each["key"]["type"] == kind), None
    )


def _tekton(state, start, end):
    status = {"Succeeded": "True", "Failed": "False", "Running": "Unknown"}[state]
    conditions = [{"type": "Succeeded", "status": status, "reason": state}]
    return {"conditions": conditions, "startTime": at(start), "completionTime": at(end)}


def _task_names(spec):
    if "root" in spec:
        return list(spec["root"]["dag"]["tasks"])
    graph = spec["spec"].get("pipelineSpec") or spec["spec"]["templates"][0]["dag"]
    return [task["name"] for task in graph["tasks"]]
