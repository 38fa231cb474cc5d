"""Where the work on shards and groups of machines runs. The work itself is the same on every engine."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Protocol, TypeVar

from perf_assets import settings
from perf_assets.errors import BadInputError

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

# Measured: the interpreter with Dagster and the chart renderer; a parser's buffers; a row while it is counted.
BASE_MB = 600
LEAST_WORKER_MB = 300
BYTES_PER_ROW = 350
LEAST_MEMORY_MB = BASE_MB + LEAST_WORKER_MB
PROGRESS_EVERY_S = 5


class Engine(Protocol):
    @property
    def rows_at_once(self) -> int:
        """How many rows one task may hold in memory."""

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """The results in any order. A task may be run twice, and must leave the same files if it is."""


class LocalEngine:
    """Threads, since inflating, parsing and counting all release the interpreter's lock."""

    def __init__(self, memory_limit_mb: int | None = None, *, cores: int | None = None) -> None:
        """By default the memory and cores of `settings`."""
        self.memory_limit_mb = settings.memory_limit_mb() if memory_limit_mb is None else memory_limit_mb
        if self.memory_limit_mb < LEAST_MEMORY_MB:
            raise BadInputError(
                f"A memory limit of {self.memory_limit_mb} MB is too low. Give {LEAST_MEMORY_MB} or more."
            )
        self.workers = min(cores or settings.cores(), (self.memory_limit_mb - BASE_MB) // LEAST_WORKER_MB)

    @property
    def rows_at_once(self) -> int:
        return (self.memory_limit_mb - BASE_MB) * 10**6 // self.workers // BYTES_PER_ROW

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Only a few results are made ahead of the caller, so that they do not pile up."""
        if self.workers == 1:
            yield from map(function, items)
            return
        pool, waiting = ThreadPoolExecutor(self.workers), iter(items)
        running: set[Future[Result]] = set()
        try:
            while running := running | {
                pool.submit(function, item) for item in islice(waiting, 2 * self.workers - len(running))
            }:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (task.result() for task in done)
        finally:
            pool.shutdown(cancel_futures=True)


def run_each(engine: Engine, doing: str, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`engine.map`, with a line of progress every few seconds."""
    started = reported = time.monotonic()
    for done, result in enumerate(engine.map(function, items) if items else (), 1):
        yield result
        if (now := time.monotonic()) - reported >= PROGRESS_EVERY_S and done < len(items):
            reported = now
            left_s = (now - started) * (len(items) / done - 1)
            left = f"{left_s:.0f} s" if left_s < 120 else f"{left_s / 60:.0f} min"
            log.info("%s: %s of %s, about %s left", doing, f"{done:,}", f"{len(items):,}", left)


def run_all(engine: Engine, doing: str, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return list(run_each(engine, doing, function, items))
