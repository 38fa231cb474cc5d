"""The trace engine that hands its items to Spark."""

import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark import cloudpickle
from pyspark.accumulators import AddingAccumulatorParam

from perf_assets.engines.spark.cluster import Cluster
from perf_assets.engines.spark.driver import Driver, OpenSession
from perf_assets.engines.spark.tasks import NEEDS_SHARING, Outcome, Task, run_task, sight
from perf_assets.errors import BadInputError
from perf_assets.store.files import TEMPORARY_SUFFIX, sweep_abandoned
from perf_assets.traces.engine import BASE_MB, BYTES_PER_ROW, LEAST_WORKER_MB, Item, Result
from perf_assets.traces.files import TraceFile

log = logging.getLogger(__name__)

# A task costs Spark some 50 ms, so beyond this many, items share one. Large clusters still get a few for each core.
USUAL_MOST_TASKS = 512
TASKS_PER_CORE = 4
POLL_S = 0.1
MENTION_WAITING_AFTER_S = 15


class SparkEngine:
    """Starts Spark at the first `map`, and keeps it until `stop`."""

    def __init__(
        self, cluster: Cluster, open_session: OpenSession, data: Path, spill: Path | None, memory_limit_mb: int
    ) -> None:
        self._cluster = cluster
        self._open_session = open_session
        self._data = data.resolve()
        self._shared_folders = [self._data / "parsed", spill or data / "spill"]
        self._memory_limit_mb = memory_limit_mb
        self._driver: Driver | None = None

    @property
    def rows_at_once(self) -> int:
        """Tasks inside the driver share the memory limit. On a cluster each has it to itself."""
        task_mb = (self._memory_limit_mb - BASE_MB) // (self._cluster.local_threads or 1)
        return max(task_mb, LEAST_WORKER_MB) * 10**6 // BYTES_PER_ROW

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        sources = [self._data / item.path if isinstance(item, TraceFile) else None for item in items]
        tasks = [Task(number, _pickled(item), sources[number]) for number, item in enumerate(items)]
        seen_here = [sight(source) for source in sources]
        try:
            with _marked(self._shared_folders) as markers:
                for outcome in _outcomes(self._started(), self._cluster.timeout_s, _pickled(function), markers, tasks):
                    if outcome.error:
                        raise outcome.error
                    source = sources[outcome.number]
                    # A shard that changed here too is being replaced, which the reader deals with.
                    if outcome.source != seen_here[outcome.number] == sight(source):
                        raise BadInputError(
                            f"The Spark executor on {outcome.host} does not see the same {source}. {NEEDS_SHARING}"
                        )
                    yield outcome.result
        except BaseException:
            # Tasks must not go on writing once the caller has let go of the cell.
            self.stop()
            raise

    def _started(self) -> Driver:
        if not self._driver:
            self._driver = Driver(self._cluster, self._data / "logs")
            self._driver.start(self._open_session)
        return self._driver

    def stop(self) -> None:
        driver, self._driver = self._driver, None
        if driver:
            driver.stop()


def _pickled(value: object) -> bytes:
    return bytes(cloudpickle.dumps(value))  # type: ignore[no-untyped-call]


@contextmanager
def _marked(folders: Sequence[Path]) -> Iterator[list[Path]]:
    """A new file in each folder. An executor that misses one has no such folder, or a copy of its own."""
    markers = [folder / f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}" for folder in folders]
    try:
        for marker in markers:
            marker.parent.mkdir(parents=True, exist_ok=True)
            sweep_abandoned(marker.parent)
            marker.touch()
        yield markers
    finally:
        for marker in markers:
            marker.unlink(missing_ok=True)


def _outcomes(
    driver: Driver, timeout_s: float, function: bytes, markers: Sequence[Path], tasks: Sequence[Task]
) -> Iterator[Outcome]:
    """Each task's outcome once, as it ends. `collect` would wait for all, so they come through an accumulator."""
    context = driver.context
    arrived: deque[Outcome] = deque()

    def run_job() -> None:
        outbox: Any = context.accumulator(arrived, AddingAccumulatorParam(deque()))
        count = min(len(tasks), max(USUAL_MOST_TASKS, TASKS_PER_CORE * context.defaultParallelism))
        # Dealt in turn, since the largest items come first.
        hands = context.parallelize([tasks[first::count] for first in range(count)], count)
        hands.foreach(lambda hand: outbox.add([run_task(function, markers, task) for task in hand]))

    def is_busy() -> bool:
        status = context.statusTracker()
        return any(stage and stage.numActiveTasks for stage in map(status.getStageInfo, status.getActiveStageIds()))

    job = driver.submit(run_job)
    missing = {task.number for task in tasks}
    busy_at = asked_at = time.monotonic()
    has_mentioned = is_over = False
    while not is_over:
        is_over = bool(wait([job], POLL_S).done)
        while arrived:
            busy_at = time.monotonic()
            if (outcome := arrived.popleft()).number in missing:
                missing.remove(outcome.number)
                yield outcome
        if not is_over and (now := time.monotonic()) - asked_at >= 1:
            asked_at = now
            if driver.result(driver.submit(is_busy)):
                busy_at = now
            elif now - busy_at > timeout_s:
                raise driver.failure(
                    f"no executor took a task in {timeout_s:g} s. Check that workers are up, have the cores and "
                    "memory asked for, and can reach this machine"
                )
            elif now - busy_at > MENTION_WAITING_AFTER_S and not has_mentioned:
                has_mentioned = True
                log.info("Waiting for Spark to provide executors, for up to %g s.", timeout_s)
    driver.result(job)
    if missing:
        raise driver.failure(f"{len(missing)} of {len(tasks)} results did not reach the driver")
