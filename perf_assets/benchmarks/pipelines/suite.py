"""The `pipelines` suite: compiles pipelines, runs their copies on a backend, and records where the time went."""

import logging
import math
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import Any, NamedTuple

from perf_assets.benchmarks.pipelines import sweep
from perf_assets.benchmarks.pipelines.backend import Backend, Completions
from perf_assets.benchmarks.pipelines.calls import (
    CallFailedError,
    FailureBudget,
    Timed,
    client_time,
    threads,
    uninterrupted,
)
from perf_assets.benchmarks.pipelines.cleanup import tagged
from perf_assets.benchmarks.pipelines.metrics import by_pipeline, ending, measurements, overhead_sentence
from perf_assets.benchmarks.pipelines.model import PipelineRun, Status, pipeline_rows
from perf_assets.benchmarks.pipelines.prometheus import Scraper
from perf_assets.benchmarks.pipelines.selection import MOST_COPIES, Pipeline
from perf_assets.benchmarks.pipelines.sweep import Level
from perf_assets.benchmarks.pipelines.tables import PIPELINE_LOADS, PIPELINE_SERVERS
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.errors import BadInputError
from perf_assets.text import counted

log = logging.getLogger(__name__)

CHECKPOINT_S = 5


class _Copy(NamedTuple):
    """One run to submit."""

    pipeline: Pipeline
    package: Timed[Any]
    number: int


def run_pipelines(
    recorder: Recorder,
    backend: Backend,
    pipelines: Sequence[Pipeline],
    levels: Sequence[Level] = (Level(),),
    timeout_s: float = 3600,
    keep: bool = False,
    scraper: Scraper | None = None,
) -> None:
    """Runs the pipelines at each level in turn. The benchmark run fails unless every pipeline run succeeds."""
    run, cpu_before = recorder.run, time.process_time()
    run.environment = {"backend": backend.name, **backend.environment}
    log.info("Compiling %s for %s.", counted(len(pipelines), "pipeline"), backend.name)
    schedule = _schedule(pipelines, backend.compile(pipelines), levels)
    runner = _Runner(recorder, backend, scraper or Scraper({}, 0), timeout_s, sum(map(len, schedule.values())))
    with tagged(recorder.store.layout.cleanup, backend.place, backend.remove, keep=keep) as tag:
        try:
            uninterrupted(lambda: backend.start(tag, runner.completions))
            runner.save()  # The first is slow, and would hold up a timed call.
            with runner.scraper.scraping():
                for level, copies in schedule.items():
                    runner.run_level(level, copies)
        finally:
            runner.completions.stop()
            backend.stop()
            run.client_cpu_s = time.process_time() - cpu_before
            run.versions |= backend.versions
            run.revision = run.revision or next(iter(backend.versions.values()), "")
            runs = list(runner.runs.values())
            run.measurements = sweep.sweep_measurements(runner.finished, runs) if levels[0].name else measurements(runs)
            runner.save()
        if runner.completions.failure:
            raise runner.completions.failure
    _log_findings(levels, runs)
    if unsuccessful := [each for each in runs if each.status != "succeeded"]:
        run.error = f"{len(unsuccessful)} of {counted(runner.total, 'run')} did not succeed. {ending(unsuccessful[0])}"


def _schedule(
    pipelines: Sequence[Pipeline], packages: Sequence[Timed[Any]], levels: Sequence[Level]
) -> dict[Level, list[_Copy]]:
    """Each level's runs: all the copies, as many times over as the level needs."""
    compiled = zip(pipelines, packages, strict=True)
    copies = [_Copy(pipeline, package, number) for pipeline, package in compiled for number in range(pipeline.copies)]
    # Round by round, so that a cluster which slows down over time weighs on all pipelines alike.
    copies.sort(key=lambda copy: copy.number)
    schedule: dict[Level, list[_Copy]] = {}
    numbers: Counter[str] = Counter()
    for level in levels:
        if level.least_runs > MOST_COPIES:
            raise BadInputError(f"The level {level.name} needs {level.least_runs:,} runs. {MOST_COPIES:,} is the most.")
        schedule[level] = []
        for copy in copies * max(math.ceil(level.least_runs / len(copies)), 1):
            numbers[copy.pipeline.name] += 1
            schedule[level].append(copy._replace(number=numbers[copy.pipeline.name]))
    return schedule


def _log_findings(levels: Sequence[Level], runs: list[PipelineRun]) -> None:
    loads = sweep.load_rows(levels, runs)
    by_level = {row["level"]: [run for run in runs if run.level == row["level"]] for row in loads}
    for name, group in (by_level or by_pipeline(runs)).items():
        if sentence := overhead_sentence(group):
            log.info("%s: %s", name, sentence)
    if loads:
        log.info("%s", sweep.saturation_sentence(loads))


@dataclass
class _Runner:
    """Submits runs from several threads, and keeps what became of each."""

    recorder: Recorder
    backend: Backend
    scraper: Scraper
    timeout_s: float
    total: int
    completions: Completions = field(default_factory=Completions)
    runs: dict[str, PipelineRun] = field(default_factory=dict)
    finished: list[Level] = field(default_factory=list)
    """A level that was cut short has no figures: they would pass for the whole."""
    _done: int = 0

    def run_level(self, level: Level, copies: list[_Copy]) -> None:
        workers = level.concurrency or min(len(copies), sweep.MOST_AT_A_TIME)
        budget, began = FailureBudget(level.concurrency or 1), time.perf_counter()
        interval_s = 60 / level.rate if level.rate else 0
        with threads(workers) as pool:
            try:
                unfinished = {
                    pool.submit(self._run, copy, level, began + number * interval_s, budget)
                    for number, copy in enumerate(copies)
                }
                saved = dict(self.runs)
                while unfinished := wait(unfinished, CHECKPOINT_S).not_done:
                    if saved != (saved := dict(self.runs)):
                        self.save()
            except BaseException:
                self.completions.stop()
                raise
        if not self.completions.stopped.is_set():
            self.finished.append(level)

    def save(self) -> None:
        runs, of_run = list(self.runs.values()), {"run_id": self.recorder.run.run_id}
        self.recorder.other_tables = pipeline_rows((self.recorder.run.run_id, run) for run in runs) | {
            PIPELINE_LOADS: [of_run | row for row in sweep.load_rows(self.finished, runs)],
            PIPELINE_SERVERS: [of_run | row for row in list(self.scraper.rows)],
        }
        self.recorder.save()

    def _run(self, copy: _Copy, level: Level, due: float, budget: FailureBudget) -> None:
        if self.completions.stopped.wait(max(due - time.perf_counter(), 0)):
            return
        pipeline = copy.pipeline.name
        name = f"{pipeline}-{copy.number}"
        row = PipelineRun(f"{self.recorder.run.run_id}/{name}", "running", self.backend.name, pipeline, name)
        row = replace(row, compile_s=copy.package.seconds, submitted_at=client_time(), level=level.name)
        try:
            try:
                submitted = self.backend.submit(copy.package.value, name)
                row = self.runs[name] = replace(row, pipeline_run_id=submitted.value, submit_s=submitted.seconds)
                self.runs[name] = self._outcome(row)
                budget.reset()
            except CallFailedError as error:
                # Once it was accepted, a run that cannot be read is not known to have ended.
                self.runs[name] = replace(row, status="running" if name in self.runs else "failed", reason=str(error))
                if copy.number == 1 and error.status == HTTPStatus.BAD_REQUEST:
                    # Its other copies would be refused in the same words.
                    raise BadInputError(f"The server refuses the pipeline {pipeline}. {error}") from None
                budget.record(error)
        except Exception as error:
            self.completions.stop(error)
        if not self.completions.failure:
            self._done += 1
            log.info("[%d/%d] %s", self._done, self.total, _progress(self.runs[name]))

    def _outcome(self, row: PipelineRun) -> PipelineRun:
        began = time.perf_counter()
        has_ended = self.completions.wait(row.pipeline_run_id, self.timeout_s)
        wait_s = time.perf_counter() - began
        if self.completions.failure:
            return replace(row, reason="The benchmark lost sight of it.")
        ours = ("pipeline_run_id", "backend", "pipeline", "name", "compile_s", "submit_s", "submitted_at", "level")
        seen = replace(
            self.backend.read(row.pipeline_run_id), **{key: getattr(row, key) for key in ours}, wait_s=wait_s
        )
        if has_ended or seen.status != "running":
            return seen
        status: Status = "cancelled" if self.completions.stopped.is_set() else "timed_out"
        reason = "The benchmark was interrupted." if status == "cancelled" else f"No end in {self.timeout_s:g} s."
        with suppress(CallFailedError):  # It may have ended just now, and clean-up deletes it anyway.
            self.backend.cancel(row.pipeline_run_id)
        self.completions.announce(row.pipeline_run_id)
        tasks = seen.tasks and tuple(
            replace(task, status="cancelled") if task.status == "running" else task for task in seen.tasks
        )
        return replace(seen, status=status, reason=reason, tasks=tasks)


def _progress(run: PipelineRun) -> str:
    seconds = (run.watched or run).duration_s
    if run.status != "succeeded" or seconds is None:
        return ending(run)
    return f"{run.name} succeeded in {seconds:.4g} s"
