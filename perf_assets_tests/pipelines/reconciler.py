"""A stand-in for Tekton's controller. It runs nothing: it writes made-up status to a real API server.

A task starts 2 s after those that it waits for, and takes 5 s, of which its step runs for the middle 3; the run ends
1 s after its last task. A task's name can ask for more: `fail`, `retry`, `skip`, `custom`, or `forever`.
"""

import json
import threading
import time
from contextlib import contextmanager
from datetime import datetime, timedelta

import urllib3


class Reconciler:
    def __init__(self, cluster, namespace, run_s):
        headers = {"Authorization": f"Bearer {cluster.admin_token}"}
        self.pool = urllib3.connection_from_url(
            cluster.url, ca_certs=str(cluster.ca_file), headers=headers, maxsize=256
        )
        self.namespace, self.run_s = namespace, run_s
        self.seen, self.cancelled = {}, set()
        self._due = {}

    def call(self, method, path, body=None, version="v1"):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        api = "/api/v1" if path.startswith("pods") else f"/apis/tekton.dev/{version}"
        url = f"{api}/namespaces/{self.namespace}/{path}"
        content = body and json.dumps(body)
        reply = self.pool.request(method, url, body=content, headers=self.pool.headers | {"Content-Type": kind})
        assert reply.status < 300 or reply.status == 404, reply.data
        return reply.json()

    def runs(self):
        return self.call("GET", "pipelineruns")["items"]

    def reconcile(self):
        for run in self.runs():
            name = run["metadata"]["name"]
            if name not in self.seen:
                self.seen[name], self._due[name] = run, time.monotonic() + self.run_s
            if run["spec"].get("status") == "Cancelled":
                self.cancelled.add(name)
            if self._due[name] <= time.monotonic():
                self._due[name] = float("inf")
                self._execute(run)

    def _execute(self, run):
        name, labels = run["metadata"]["name"], run["metadata"].get("labels", {})
        started = datetime.fromisoformat(run["metadata"]["creationTimestamp"]) + timedelta(seconds=4)

        def status(start, end, reason):
            outcome = {"Succeeded": "True", "Running": "Unknown"}.get(reason, "False")
            times = {"startTime": start} | ({} if outcome == "Unknown" else {"completionTime": end})
            stamps = {key: f"{started + timedelta(seconds=value):%Y-%m-%dT%H:%M:%SZ}" for key, value in times.items()}
            return stamps | {"conditions": [{"type": "Succeeded", "status": outcome, "reason": reason}]}

        def pod(start, name):
            step = status(start + 1, start + 4, "Succeeded")
            ended = {"startedAt": step["startTime"], "finishedAt": step["completionTime"], "exitCode": 0}
            return {"podName": name, "steps": [{"name": "main", "terminated": ended}]}

        ends, children, skipped, reasons = {}, [], [], []
        for task in run["spec"]["pipelineSpec"]["tasks"]:
            word, child = task["name"], f"{name}-{task['name']}"
            if word == "skip":
                skipped.append({"name": word, "reason": "When Expressions evaluated to false"})
                continue
            start = max((ends[each] for each in task.get("runAfter", ())), default=0) + 2
            earlier = (
                {"retriesStatus": [status(start, start + 5, "Failed") | pod(start, child)]} if word == "retry" else {}
            )
            start += 6 * len(earlier)
            ends[word] = start + 5
            reasons.append({"fail": "Failed", "forever": "Running"}.get(word, "Succeeded"))
            kind, version = ("CustomRun", "v1beta1") if word == "custom" else ("TaskRun", "v1")
            metadata = {
                "name": child,
                "labels": labels | {"tekton.dev/pipelineRun": name, "tekton.dev/pipelineTask": word},
                "annotations": {"pipeline.tekton.dev/release": "test-release"},
            }
            plural = f"{kind.lower()}s"
            self.call(
                "POST", plural, {"apiVersion": f"tekton.dev/{version}", "kind": kind, "metadata": metadata}, version
            )
            self.call(
                "PATCH",
                f"{plural}/{child}/status",
                {
                    "status": status(start, ends[word], reasons[-1])
                    | earlier
                    | (pod(start, child) if kind == "TaskRun" else {})
                },
                version,
            )
            children.append({"kind": kind, "name": child, "pipelineTaskName": word})
        reason = next(each for each in ("Running", "Failed", "Succeeded") if each in reasons)
        final = status(0, max(ends.values()) + 1, reason) | {"childReferences": children, "skippedTasks": skipped}
        final["pipelineSpec"] = run["spec"]["pipelineSpec"]
        self.call("PATCH", f"pipelineruns/{name}/status", {"status": final})


@contextmanager
def reconciling(cluster, namespace, run_s=0, pause_s=0.05):
    """`run_s` is the real time that a run stays unfinished."""
    reconciler, stopped = Reconciler(cluster, namespace, run_s), threading.Event()

    def work():
        while not stopped.wait(pause_s):
            reconciler.reconcile()

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield reconciler
    finally:
        stopped.set()
        thread.join()
