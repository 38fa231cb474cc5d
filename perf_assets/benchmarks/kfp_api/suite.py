"""Takes runs through their life on a KFP server, and times every call."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar

from perf_assets.benchmarks.model import Measurement
from perf_assets.benchmarks.pipelines.calls import CallFailedError, FailureBudget, Timed, for_each, uninterrupted
from perf_assets.benchmarks.pipelines.cleanup import tagged
from perf_assets.benchmarks.pipelines.model import PipelineRun, Status, seconds_between
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.errors import RunFailedError
from perf_assets.text import counted

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Value = TypeVar("Value")

PAGE_SIZE = 20
HISTORY = "--history (history in the Launchpad)"
FIRST_POLL_S, LAST_POLL_S = 0.25, 5.0
FINAL_STATES: tuple[Status, ...] = ("succeeded", "failed", "cancelled", "timed_out")


class Server(Protocol):
    environment: dict[str, Any]
    place: dict[str, Any]
    release: str | None

    def upload_pipeline(self, tag: str) -> Timed[Any]: ...
    def create_experiment(self, tag: str) -> Timed[Any]: ...
    def create_run(self, name: str) -> Timed[str]: ...
    def get_run(self, run_id: str) -> Timed[PipelineRun]: ...
    def list_runs(self, page_size: int) -> Timed[Any]: ...
    def ended(self, run_ids: Collection[str]) -> set[str]: ...
    def terminate_run(self, run_id: str) -> None: ...
    def delete_run(self, run_id: str) -> Timed[Any]: ...
    def remove(self, tag: str) -> None: ...


@dataclass(frozen=True)
class Load:
    runs: int
    """At each concurrency, and never fewer than it."""
    warmup: int
    concurrency: Sequence[int]
    history: Sequence[int]
    run_timeout_s: float


def run_kfp_api(recorder: Recorder, server: Server, load: Load) -> None:
    cpu_before = time.process_time()
    recorder.run.environment = server.environment
    recorder.run.revision = recorder.run.revision or server.release or ""
    recorder.run.versions["kfp-server"] = server.release or "unknown"
    recorder.save()
    with tagged(recorder.store.layout.cleanup, server.place, server.remove) as tag:
        for case, call in (
            ("upload_pipeline", server.upload_pipeline),
            ("create_experiment", server.create_experiment),
        ):
            seconds = uninterrupted(partial(call, tag)).seconds
            recorder.add(Measurement.mean(f"{case}_latency", "ms", "lower", [seconds * 1000]))
        if load.warmup:
            log.info("Warming up with %s.", counted(load.warmup, "run"))
            _Session(server, load, lambda *_: None).life_cycle(load.warmup, 1)
        session = _Session(server, load, recorder.add)
        try:
            for concurrency in sorted(set(load.concurrency)):
                count = max(load.runs, concurrency)
                log.info(
                    "Creating, getting, listing and deleting %s, %d at a time.", counted(count, "run"), concurrency
                )
                session.life_cycle(count, concurrency)
        finally:
            recorder.add(*_run_measurements(session.runs))
        session.grow_history()
    recorder.run.client_cpu_s = time.process_time() - cpu_before
    if not any(status == "succeeded" for status, _ in session.runs):
        states = ", ".join(sorted({status for status, _ in session.runs})) or "unknown"
        recorder.run.error = f"No run succeeded (final states: {states}). Try the pipeline in KFP's UI, to see why."


@dataclass
class _Session:
    server: Server
    load: Load
    record: Callable[..., None]
    runs: list[tuple[Status, PipelineRun]] = field(default_factory=list)

    def life_cycle(self, count: int, concurrency: int) -> None:
        server = self.server

        def timed(case: str, call: Callable[[Item], Timed[Value]], items: Iterable[Item]) -> list[Value]:
            return self._timed(f"{case}_c{concurrency}", call, items, concurrency)

        if self.load.warmup:
            # Opens the connections, which would otherwise be timed with the first calls.
            with suppress(CallFailedError):
                for_each(server.list_runs, [1] * 2 * concurrency, concurrency)
        run_ids = timed("create_run", server.create_run, (f"c{concurrency}-{number}" for number in range(count)))
        timed("get_new_run", server.get_run, run_ids)
        overdue = self._wait(run_ids)
        runs = timed("get_run", server.get_run, run_ids)
        # A failed call is counted as one, and must not cost the run its final state too.
        for run_id in set(run_ids) - {run.pipeline_run_id for run in runs}:
            with suppress(CallFailedError):
                runs.append(server.get_run(run_id).value)
        self.runs += (("timed_out" if run.pipeline_run_id in overdue else run.status, run) for run in runs)
        timed("list_runs", server.list_runs, [PAGE_SIZE] * count)
        timed("delete_run", server.delete_run, run_ids)

    def grow_history(self) -> None:
        """Its runs are stopped as soon as they are made: they are there to be listed, not to load the cluster."""
        size, budget = 0, FailureBudget()

        def add_run(number: int) -> str | None:
            try:
                run_id = self.server.create_run(f"history-{number}").value
            except CallFailedError as error:
                budget.record(error)
                return None
            budget.reset()
            self._terminate(run_id)
            return run_id

        for wanted in sorted(set(self.load.history)):
            log.info("Listing a history of %s.", counted(wanted, "run"))
            while size < wanted:
                if not (added := list(filter(None, for_each(add_run, range(size, wanted))))):
                    raise RunFailedError(f"The server took no more runs after {size:,}. Give a smaller {HISTORY}.")
                self._wait(added)
                size += len(added)
            self._timed(f"list_runs_history_{size}", self.server.list_runs, [PAGE_SIZE] * max(self.load.runs, 10), 1)

    def _timed(
        self, case: str, call: Callable[[Item], Timed[Value]], items: Iterable[Item], concurrency: int
    ) -> list[Value]:
        """A call that fails is recorded as an error and not tried again."""
        replies: list[Timed[Value]] = []
        errors: list[str] = []
        budget = FailureBudget(concurrency)

        def attempt(item: Item) -> None:
            try:
                replies.append(call(item))
                budget.reset()
            except CallFailedError as error:
                errors.append(str(error))
                budget.record(error)

        began = time.perf_counter()
        try:
            for_each(attempt, items, concurrency)
        except BaseException:
            # Percentiles of a case cut short would pass for the whole.
            self.record(Measurement(f"{case}_latency", "ms", "lower", {}, _milliseconds(replies), errors))
            raise
        rate = [len(replies) / (time.perf_counter() - began)] if replies else []
        self.record(
            Measurement.latency(case, _milliseconds(replies), errors),
            Measurement.mean(f"{case}_throughput", "requests/s", "higher", rate),
        )
        if not replies:
            raise RunFailedError(f"Every call of {case} failed. {errors[0]}")
        return [reply.value for reply in replies]

    def _wait(self, run_ids: Iterable[str]) -> set[str]:
        """Returns the runs that did not end in time, having stopped them."""
        waiting, pause = set(run_ids), FIRST_POLL_S
        deadline = time.monotonic() + self.load.run_timeout_s
        while waiting and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(pause, left))
            pause = min(pause * 1.5, LAST_POLL_S)
            waiting -= self.server.ended(waiting)
        for_each(self._terminate, waiting)
        return waiting

    def _terminate(self, run_id: str) -> None:
        try:
            self.server.terminate_run(run_id)
        except CallFailedError as error:
            if error.status is None:  # A refusal means that it has ended already.
                raise


def _milliseconds(replies: list[Timed[Any]]) -> list[float]:
    return [reply.seconds * 1000 for reply in replies]


def _run_measurements(runs: list[tuple[Status, PipelineRun]]) -> list[Measurement]:
    """Each final state's count and durations, kept apart, since failing early is not being fast."""
    found = []
    for state in FINAL_STATES if runs else ():
        ended = [run for status, run in runs if status == state]
        is_success = state == "succeeded"
        found.append(Measurement.mean(f"runs_{state}", "count", "higher" if is_success else "lower", [len(ended)]))
        durations = [run.duration_s for run in ended if run.duration_s is not None]
        if is_success:
            statistics: Any = {"run_duration": "mean", "run_p50_duration": "p50", "run_p95_duration": "p95"}
            queued = (seconds_between(run.created_at, run.started_at) for run in ended)
            found.append(Measurement("run_duration", "s", "lower", statistics, durations))
            found.append(Measurement.mean("run_queue", "s", "lower", [each for each in queued if each is not None]))
        else:
            found.append(Measurement.mean(f"{state}_run_duration", "s", None, durations))
    return found
