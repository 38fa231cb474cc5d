"""Times a run's transitions by when their watch events arrive, since Kubernetes stamps only whole seconds."""

from dataclasses import replace
from datetime import datetime, timedelta

from perf_assets.benchmarks.pipelines.kubernetes import Pod
from perf_assets.benchmarks.pipelines.model import PipelineRun, Task
from perf_assets.benchmarks.pipelines.tekton import TektonObject

SECOND = timedelta(seconds=1)


class WatchClock:
    def __init__(self) -> None:
        self._first_seen: dict[tuple[str, str, str], datetime | None] = {}
        """By transition, name, and kind with attempt. None where its event was missed."""

    def note_run(self, run: TektonObject, arrived_at: datetime | None) -> None:
        """For a PipelineRun or a TaskRun."""
        attempts = run.state.attempts
        for number, attempt in enumerate(attempts, start=1):
            self._first_seen.setdefault(("created", run.name, f"{run.kind}-{number}"), arrived_at)
            if attempt.outcome != "running" or number < len(attempts):
                self._first_seen.setdefault(("ended", run.name, f"{run.kind}-{number}"), arrived_at)

    def note_pod(self, pod: Pod, arrived_at: datetime | None) -> None:
        steps = [container.state for container in pod.containers if container.name.startswith("step-")]
        have_ended = bool(steps) and all(step.terminated for step in steps)
        transitions = {
            "created": True,
            "running": any(step.running or step.terminated for step in steps),
            # A step's container waits until the controller has marked the pod as ready.
            "ready": pod.annotation("tekton.dev/ready") and not have_ended,
            "ended": have_ended,
        }
        for transition, has_happened in transitions.items():
            if has_happened:
                self._first_seen.setdefault((transition, pod.name, "Pod"), arrived_at)

    def has_pod_ended(self, name: str) -> bool:
        return ("ended", name, "Pod") in self._first_seen

    def retimed(self, run: PipelineRun) -> PipelineRun | None:
        """The run on this clock. None if an event of its own was missed; without tasks if one of theirs was."""
        created, ended = (self._first_seen.get((each, run.name, "PipelineRun-1")) for each in ("created", "ended"))
        if not (created and ended):
            return None
        tasks = tuple(map(self._retimed_task, run.tasks or ()))
        is_whole = run.tasks is not None and all(
            task.started_at and task.finished_at for task in tasks if task.status != "skipped"
        )
        return replace(run, created_at=created, started_at=None, finished_at=ended, tasks=tasks if is_whole else None)

    def _retimed_task(self, task: Task) -> Task:
        attempt = f"{'PipelineRun' if task.kind == 'pipeline' else 'TaskRun'}-{task.attempt}"
        began, ended = (self._first_seen.get((each, task.task_run or "", attempt)) for each in ("created", "ended"))
        pod, running, ready, last = (
            self._first_seen.get((each, task.pod or "", "Pod")) for each in ("created", "running", "ready", "ended")
        )
        first = None
        if pod and running and last and task.steps_started_at and task.steps_finished_at:
            # The kubelet reports in batches, so the length is kept within a second of what the node stamped.
            stamped = task.steps_finished_at - task.steps_started_at
            first = last - min(max(last - max(running, ready or running), stamped - SECOND), stamped + SECOND)
            # The time that a running pod waited to be marked ready is the controller's delay, not the pod's start.
            pod += max((ready or running) - running, timedelta())
        return replace(
            task,
            started_at=began,
            finished_at=ended,
            pod_created_at=pod,
            steps_started_at=first,
            steps_finished_at=last,
        )
