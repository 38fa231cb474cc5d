"""The trace engine that hands its items to Spark."""

import pickle
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import perf_assets
from perf_assets.engines.spark import tasks
from perf_assets.engines.spark.cluster import Cluster
from perf_assets.engines.spark.driver import Driver, OpenSession
from perf_assets.engines.spark.tasks import NEEDS_SHARING, run_task, sight
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.store.files import TEMPORARY_SUFFIX, locked, staged, sweep_abandoned
from perf_assets.store.layout import Layout
from perf_assets.store.lineage import code_version
from perf_assets.traces.engine import BASE_MB, BYTES_PER_ROW, LEAST_WORKER_MB, Item, Result
from perf_assets.traces.files import TraceFile

ERRORS = {"bad input": BadInputError, "run failed": RunFailedError}


class SparkEngine:
    """Starts Spark at the first `map`, and keeps it until `stop`."""

    def __init__(
        self, cluster: Cluster, open_session: OpenSession, data: Path, spill: Path | None, memory_limit_mb: int
    ) -> None:
        self._cluster = cluster
        self._open_session = open_session
        self._layout = Layout(data.resolve())
        self._shared_folders = [self._layout.parsed, self._layout.cache, spill or self._layout.spill]
        self._memory_limit_mb = memory_limit_mb
        self._driver: Driver | None = None

    @property
    def rows_at_once(self) -> int:
        """Tasks inside the driver share the memory limit. On a cluster each has it to itself."""
        task_mb = (self._memory_limit_mb - BASE_MB) // (self._cluster.local_threads or 1)
        return max(task_mb, LEAST_WORKER_MB) * 10**6 // BYTES_PER_ROW

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        try:
            yield from self._map(self._started(), function, items)
        except BaseException:
            # Tasks must not go on writing once the caller has let go of the cell.
            self.stop()
            raise

    def _map(self, driver: Driver, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        sources = [self._layout.root / item.path if isinstance(item, TraceFile) else None for item in items]
        seen_here = [sight(source) for source in sources]
        missing = set(range(len(items)))
        with _marked(self._shared_folders) as markers:
            task = _pickled(partial(run_task, self._code(), _pickled(function), markers))
            numbered = [(number, _pickled(item), sources[number]) for number, item in enumerate(items)]
            for number, host, seen, status, pickled in driver.map(task, numbered):
                value = pickle.loads(pickled)
                if status != "done":
                    raise value if status == "raised" else ERRORS[status](value)
                # A shard that changed here too is being replaced, which the reader deals with.
                if seen != seen_here[number] == sight(sources[number]):
                    raise BadInputError(
                        f"The Spark executor on {host} does not see the same {sources[number]}. {NEEDS_SHARING}"
                    )
                if number in missing:
                    missing.remove(number)
                    yield value
        if missing:
            raise driver.failure(f"{len(missing)} of {len(items)} results did not reach the driver")

    def _code(self) -> Path:
        """The folder that executors import the package from.

        A cluster gets a copy in the data folder. Spark's own way, a zip in a new place for each session, would have
        Numba compile everything again each time.
        """
        package = Path(perf_assets.__file__).parent
        if self._cluster.local_threads:
            return package.parent
        copy = self._layout.cache / f"code-{code_version()}"
        with locked(self._layout.lock("spark-code")):
            if not copy.exists():
                with staged(copy) as draft:
                    shutil.copytree(package, draft / package.name)
        return copy

    def _started(self) -> Driver:
        if not self._driver:
            self._driver = Driver(self._cluster, self._layout.logs)
            self._driver.open(self._open_session)
        return self._driver

    def stop(self) -> None:
        driver, self._driver = self._driver, None
        if driver:
            driver.stop()


def _pickled(value: object) -> bytes:
    from pyspark import cloudpickle

    cloudpickle.register_pickle_by_value(tasks)  # type: ignore[no-untyped-call]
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
