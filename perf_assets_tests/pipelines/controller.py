"""A stand-in for Tekton's controller and a kubelet that takes real time, for what is timed by watch events."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import urllib3

from perf_assets_tests.pipelines.reconciler import Reconciler


def now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def condition(status):
    reason = {"True": "Succeeded", "Unknown": "Running"}[status]
    return {"conditions": [{"type": "Succeeded", "status": status, "reason": reason}]}


class Controller(Reconciler):
    """Runs a pipeline's tasks in turn. It has one worker, which spends `delay_s` on each task before making it."""

    def __init__(self, cluster, namespace, delay_s, pod_start_s, step_s):
        super().__init__(cluster, namespace, 0)
        self.delay_s, self.pod_start_s, self.step_s = delay_s, pod_start_s, step_s
        self.gaps = {}
        """By run, the seconds from each task's end to the next one's creation, as they really came out."""
        self._worker = threading.Lock()

    def execute(self, run):
        name, children, ended = run["metadata"]["name"], [], None
        started = {"startTime": now(), "pipelineSpec": run["spec"]["pipelineSpec"]}
        self.call("PATCH", f"pipelineruns/{name}/status", {"status": started | condition("Unknown")})
        for task in run["spec"]["pipelineSpec"]["tasks"]:
            labels = {"tekton.dev/pipelineRun": name, "tekton.dev/pipelineTask": task["name"]}
            metadata = {"name": f"{name}-{task['name']}", "labels": run["metadata"]["labels"] | labels}
            with self._worker:
                time.sleep(self.delay_s)
            self.call("POST", "taskruns", {"apiVersion": "tekton.dev/v1", "kind": "TaskRun", "metadata": metadata})
            if ended:
                self.gaps.setdefault(run["metadata"]["uid"], []).append(time.monotonic() - ended)
            self._run_task(metadata)
            ended = time.monotonic()
            children.append({"kind": "TaskRun", "name": metadata["name"], "pipelineTaskName": task["name"]})
        final = {"completionTime": now(), "childReferences": children} | condition("True")
        self.call("PATCH", f"pipelineruns/{name}/status", {"status": final})

    def _run_task(self, metadata):
        name, began = metadata["name"], now()
        containers = [{"name": "step-main", "image": "busybox"}]
        self.call("POST", "pods", {"metadata": metadata, "spec": {"containers": containers}})

        def report(state):
            status = containers[0] | {"imageID": "", "ready": False, "restartCount": 0, "state": state}
            self.call("PATCH", f"pods/{name}/status", {"status": {"containerStatuses": [status]}})

        time.sleep(self.pod_start_s)
        report({"running": (running := {"startedAt": now()})})
        time.sleep(self.step_s)
        report(step := {"terminated": running | {"finishedAt": now(), "exitCode": 0}})
        status = {"podName": name, "startTime": began, "completionTime": now(), "steps": [step]}
        self.call("PATCH", f"taskruns/{name}/status", {"status": status | condition("True")})


@contextmanager
def controlling(cluster, namespace, delay_s=0.0, pod_start_s=0.0, step_s=0.0):
    controller = Controller(cluster, namespace, delay_s, pod_start_s, step_s)
    path = f"/apis/tekton.dev/v1/namespaces/{namespace}/pipelineruns?watch=true"
    events, workers = controller.pool.request("GET", path, preload_content=False), []

    def follow():
        with suppress(urllib3.exceptions.ProtocolError):  # The watch is shut down at the end.
            for event in map(json.loads, events):
                if event["type"] == "ADDED":
                    workers.append(threading.Thread(target=controller.execute, args=(event["object"],)))
                    workers[-1].start()

    follower = threading.Thread(target=follow)
    follower.start()
    try:
        yield controller
    finally:
        events.shutdown()
        for thread in (follower, *workers):
            thread.join()
