"""The `local` backend: really executes pipelines on this machine with kfp.local, one process for each run."""

import json
import re
import sys
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from perf_assets.benchmarks.machine import this_machine
from perf_assets.benchmarks.pipelines.backend import Completions
from perf_assets.benchmarks.pipelines.calls import Timed
from perf_assets.benchmarks.pipelines.model import PipelineRun, Status, Task, with_skipped
from perf_assets.benchmarks.pipelines.selection import Pipeline
from perf_assets.engines.kfp import scripts
from perf_assets.engines.kfp.compiler import Compiler
from perf_assets.engines.kfp.packages import IR, Package
from perf_assets.engines.processes import Guarded
from perf_assets.errors import BadInputError
from perf_assets.store.files import remove

RUNNER = Path(__file__).with_name("local_run.py")


@dataclass(frozen=True)
class _Execution:
    package: Package
    folder: Path
    created_at: datetime
    process: Guarded


class LocalBackend:
    name = "local"

    def __init__(self, folder: Path) -> None:
        """Each run's log and outputs go under `folder`."""
        self.environment = this_machine()
        self.place: dict[str, Any] = {"backend": self.name}
        self.versions = {"kfp": version("kfp")}
        self._folder = folder
        self._executions: dict[str, _Execution] = {}

    def compile(self, pipelines: Sequence[Pipeline]) -> list[Timed[Any]]:
        compiled = Compiler(IR, in_containers=False).compile(pipelines)
        for pipeline, (package, _) in zip(pipelines, compiled, strict=True):
            _make_local(package, pipeline.source)
        return compiled

    def start(self, tag: str, completions: Completions) -> None:
        self._tag, self._completions = tag, completions

    def submit(self, package: Package, name: str) -> Timed[str]:
        identity = str(uuid.uuid4())
        folder = self._folder / self._tag / identity
        folder.mkdir(parents=True)
        (folder / "pipeline.yaml").write_text(package.text, "utf-8")
        (folder / "arguments.json").write_text(json.dumps(package.arguments))
        (folder / "events.jsonl").touch()
        created_at, began = datetime.now(UTC), time.perf_counter()
        process = scripts.start([sys.executable, "-P", RUNNER], folder / "log", folder)
        seconds = time.perf_counter() - began
        self._executions[identity] = _Execution(package, folder, created_at, process)

        def follow() -> None:
            process.wait()
            self._completions.announce(identity)

        self._completions.follow_with(follow)
        return Timed(identity, seconds)

    def read(self, pipeline_run_id: str) -> PipelineRun:
        execution = self._executions[pipeline_run_id]
        has_exited = execution.process.returncode is not None
        if has_exited:
            execution.process.end()
        names, log = execution.package.task_names, execution.folder / "log"
        run = PipelineRun(pipeline_run_id, "running", created_at=execution.created_at)
        tasks: dict[int, Task] = {}
        # The last line is empty, or half written.
        for event in map(json.loads, (execution.folder / "events.jsonl").read_text().split("\n")[:-1]):
            at, number = datetime.fromtimestamp(event["at"], UTC), event.get("task")
            status: Status = "succeeded" if event.get("succeeded") else "failed"
            if "component" in event:
                tasks[number] = Task(names[event["component"]], "running", at, task_run=str(number))
            elif "moment" in event:
                moment: dict[str, Any] = {event["moment"]: at}
                tasks[number] = replace(tasks[number], **moment)
            elif number is not None:
                tasks[number] = replace(tasks[number], status=status, finished_at=at)
            elif "succeeded" in event:
                run = replace(run, status=status, finished_at=at, reason=_reason(event.get("error"), log))
            else:
                run = replace(run, started_at=at)
        if run.status == "running" and has_exited:
            run = replace(run, status="failed", reason=f"Its process died: {scripts.last_line(log)}")
        return with_skipped(replace(run, tasks=tuple(tasks.values())), names.values())

    def cancel(self, pipeline_run_id: str) -> None:
        self._executions[pipeline_run_id].process.end()

    def stop(self) -> None:
        for execution in self._executions.values():
            execution.process.end()

    def remove(self, tag: str) -> None:
        remove(self._folder / tag)


def _make_local(package: Package, source: object) -> None:
    """Refuses what kfp.local cannot run, and drops the `pip install` that begins a task: it would change our Python."""
    if package.format != IR:
        raise BadInputError(f"{source} is a {package.format}, which cannot run locally. Choose another backend.")
    if package.has_conditions:
        # It fails to parse any that the compiler writes, skips both branches, and reports success.
        raise BadInputError(f"{source} uses dsl.If, which kfp.local always takes for false. Use the backend kfp.")
    for label, executor in package.documents[0].get("deploymentSpec", {}).get("executors", {}).items():
        if container := executor.get("container"):
            command = container.get("command", [])
            if not any("executor_main" in part for part in command):
                raise BadInputError(
                    f"{source}: {label.removeprefix('exec-')} is a container component, and the local backend runs "
                    "only Python ones. Use the backend kfp."
                )
            if command[:2] == ["sh", "-c"] and "pip install" in command[2]:
                del command[:3]


def _reason(error: str | None, log: Path) -> str | None:
    """KFP's own words name the task. The task's exception is in the log, indented."""
    if error is None:
        return None
    raised = re.findall(r"^ {4,}([\w.]*(?:Error|Exception)\b.*)", log.read_text(errors="replace"), re.MULTILINE)
    return " ".join([re.sub(r"\x1b\[\d+m", "", error), *raised[-1:]])[:600]
