"""The `pipelines` suite: compiles pipelines, runs their copies on a backend, and records where the time went."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from pathlib import Path
from typing import Any

from perf_assets.benchmarks.pipelines.backend import Backend, Endings
from perf_assets.benchmarks.pipelines.calls import CallFailedError, Patience, Timed, seen_through, threads
from perf_assets.benchmarks.pipelines.leftovers import tagged
from perf_assets.benchmarks.pipelines.metrics import ending, measurements
from perf_assets.benchmarks.pipelines.model import PipelineRun, Status, pipeline_rows
from perf_assets.benchmarks.pipelines.plan import Pipeline
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.errors import BadInputError
from perf_assets.text import counted

log = logging.getLogger(__name__)

CHECKPOINT_S = 5


def run_pipelines(
    recorder: Recorder,
    backend: Backend,
    pipelines: Sequence[Pipeline],
    data: Path,
    workers: int = 1,
    timeout_s: float = 3600,
    keep: bool = False,
) -> None:
    """Keeps `workers` runs going at a time. The benchmark run fails unless every pipeline run succeeds."""
    run, cpu_before = recorder.run, time.process_time()
    run.environment = {"backend": backend.name, **backend.environment}
    log.info("Compiling %s for %s.", counted(len(pipelines), "pipeline"), backend.name)
    packages = backend.compile(pipelines)
    copies = [
        (pipeline, package, number)
        for pipeline, package in zip(pipelines, packages, strict=True)
        for number in range(1, pipeline.copies + 1)
    ]
    # Round by round, so that a cluster which slows down over time weighs on all pipelines alike.
    copies.sort(key=lambda copy: copy[2])
    crew = _Crew(backend, run.run_id, timeout_s, len(copies), Patience(workers))
    with tagged(data, backend.place, backend.remove, keep=keep) as tag:
        try:
            seen_through(lambda: backend.start(tag, crew.endings))
            _work(recorder, crew, copies, workers)
        finally:
            crew.endings.stop()
            backend.stop()
            run.client_cpu_s = time.process_time() - cpu_before
            run.versions |= backend.versions
            run.revision = run.revision or next(iter(backend.versions.values()), "")
            run.measurements = measurements(crew.runs.values())
            _checkpoint(recorder, crew)
        if crew.endings.failure:
            raise crew.endings.failure
    if unsuccessful := [each for each in crew.runs.values() if each.status != "succeeded"]:
        run.error = f"{len(unsuccessful)} of {counted(len(copies), 'run')} did not succeed. {ending(unsuccessful[0])}"


def _work(recorder: Recorder, crew: "_Crew", copies: list[tuple[Pipeline, Timed[Any], int]], workers: int) -> None:
    _checkpoint(recorder, crew)  # The first is slow, and would hold up a timed call.
    with threads(workers) as pool:
        try:
            unfinished = {pool.submit(crew.run, *copy) for copy in copies}
            saved = dict(crew.runs)
            while unfinished := wait(unfinished, CHECKPOINT_S).not_done:
                if saved != (saved := dict(crew.runs)):
                    _checkpoint(recorder, crew)
        finally:
            crew.endings.stop()


def _checkpoint(recorder: Recorder, crew: "_Crew") -> None:
    recorder.other_tables = pipeline_rows((crew.run_id, run) for run in list(crew.runs.values()))
    recorder.save()


@dataclass
class _Crew:
    """What the workers share."""

    backend: Backend
    run_id: str
    timeout_s: float
    total: int
    patience: Patience
    endings: Endings = field(default_factory=Endings)
    runs: dict[str, PipelineRun] = field(default_factory=dict)
    _finished: int = 0

    def run(self, pipeline: Pipeline, package: Timed[Any], number: int) -> None:
        if self.endings.stopped.is_set():
            return
        name = f"{pipeline.name}-{number}"
        row = PipelineRun(
            f"{self.run_id}/{name}", "running", self.backend.name, pipeline.name, name, compile_s=package.seconds
        )
        try:
            try:
                submitted = self.backend.submit(package.value, name)
                row = self.runs[name] = replace(row, pipeline_run_id=submitted.value, submit_s=submitted.seconds)
                self.runs[name] = self._outcome(row)
                self.patience.renew()
            except CallFailedError as error:
                # Once it was accepted, a run that cannot be read is not known to have ended.
                self.runs[name] = replace(row, status="running" if name in self.runs else "failed", reason=str(error))
                if number == 1 and error.status == HTTPStatus.BAD_REQUEST:
                    # Its other copies would be refused in the same words.
                    raise BadInputError(f"The server refuses the pipeline {pipeline.name}. {error}") from None
                self.patience.bear(error)
        except Exception as error:
            self.endings.stop(error)
        if not self.endings.failure:
            self._finished += 1
            log.info("[%d/%d] %s", self._finished, self.total, _progress(self.runs[name]))

    def _outcome(self, row: PipelineRun) -> PipelineRun:
        began = time.perf_counter()
        has_ended = self.endings.wait(row.pipeline_run_id, self.timeout_s)
        wait_s = time.perf_counter() - began
        if self.endings.failure:
            return replace(row, reason="The benchmark lost sight of it.")
        seen = replace(
            self.backend.read(row.pipeline_run_id),
            **{key: getattr(row, key) for key in ("pipeline_run_id", "backend", "pipeline", "name")},
            compile_s=row.compile_s,
            submit_s=row.submit_s,
            wait_s=wait_s,
        )
        if has_ended or seen.status != "running":
            return seen
        status: Status = "cancelled" if self.endings.stopped.is_set() else "timed_out"
        reason = "The benchmark was interrupted." if status == "cancelled" else f"No end in {self.timeout_s:g} s."
        with suppress(CallFailedError):  # It may have ended just now, and clean-up deletes it anyway.
            self.backend.cancel(row.pipeline_run_id)
        self.endings.announce(row.pipeline_run_id)
        tasks = seen.tasks and tuple(
            replace(task, status="cancelled") if task.status == "running" else task for task in seen.tasks
        )
        return replace(seen, status=status, reason=reason, tasks=tasks)


def _progress(run: PipelineRun) -> str:
    if run.status != "succeeded" or run.duration_s is None:
        return ending(run)
    return f"{run.name} succeeded in {run.duration_s:.4g} s"
