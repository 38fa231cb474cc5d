"""What the `pipelines` suite asks of a backend."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from perf_assets.benchmarks.pipelines.calls import Timed
from perf_assets.benchmarks.pipelines.model import PipelineRun
from perf_assets.benchmarks.pipelines.selection import Pipeline


class Completions:
    """Where workers wait for their runs, so that one follower can serve them all."""

    def __init__(self) -> None:
        self.stopped = threading.Event()
        self.failure: BaseException | None = None
        self._events: defaultdict[str, threading.Event] = defaultdict(threading.Event)
        self._lock = threading.Lock()

    def announce(self, pipeline_run_id: str) -> None:
        """May come before `wait`: a run can end before the call that created it returns."""
        with self._lock:
            self._events[pipeline_run_id].set()

    def wait(self, pipeline_run_id: str, timeout_s: float) -> bool:
        """False if the time ran out, or everything was stopped."""
        with self._lock:
            event = self._events[pipeline_run_id]
        return not self.stopped.is_set() and event.wait(timeout_s) and not self.stopped.is_set()

    def awaited(self) -> set[str]:
        with self._lock:
            return {key for key, event in self._events.items() if not event.is_set()}

    def stop(self, failure: BaseException | None = None) -> None:
        with self._lock:
            if not self.stopped.is_set():
                self.failure = failure
                self.stopped.set()
            for event in self._events.values():
                event.set()

    def follow_with(self, follower: Callable[[], None]) -> None:
        """Runs `follower` in a thread. If it fails, everything stops."""

        def guarded() -> None:
            try:
                follower()
            except Exception as error:
                self.stop(error)

        threading.Thread(target=guarded, daemon=True).start()


class Backend(Protocol):
    name: str
    environment: dict[str, Any]
    """What sets its series apart from other backends' and clusters'."""
    place: dict[str, Any]
    """Where `remove` looks."""
    versions: dict[str, str]
    """The system under test comes first. May grow while runs are read."""

    def compile(self, pipelines: Sequence[Pipeline]) -> list[Timed[Any]]:
        """A package for each, which `submit` takes."""

    def start(self, tag: str, completions: Completions) -> None:
        """Begins to announce the end of each run. What it makes from now on carries `tag`."""

    def submit(self, package: Any, name: str) -> Timed[str]:
        """Creates a run, and gives its id."""

    def read(self, pipeline_run_id: str) -> PipelineRun: ...

    def cancel(self, pipeline_run_id: str) -> None: ...

    def stop(self) -> None:
        """Ends what `start` began."""

    def remove(self, tag: str) -> None:
        """Deletes all that carries `tag`, and nothing else."""
