"""Where the work on shards and groups of machines runs. The work itself is the same on every engine."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Protocol, TypeVar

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


@dataclass(frozen=True)
class LocalEngine:
    """Threads, since inflating, parsing and sorting all release the interpreter's lock."""

    memory_limit_mb: int = 2000

    def __post_init__(self) -> None:
        if self.memory_limit_mb < LEAST_MEMORY_MB:
            raise BadInputError(
                f"A memory limit of {self.memory_limit_mb} MB is too low. Give {LEAST_MEMORY_MB} or more."
            )

    @property
    def workers(self) -> int:
        return min(os.cpu_count() or 1, (self.memory_limit_mb - BASE_MB) // LEAST_WORKER_MB)

    @property
    def rows_at_once(self) -> int:
        return (self.memory_limit_mb - BASE_MB) * 10**6 // self.workers // BYTES_PER_ROW

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        pool = ThreadPoolExecutor(self.workers)
        try:
            for done in as_completed([pool.submit(function, item) for item in items]):
                yield done.result()
        finally:
            pool.shutdown(cancel_futures=True)


def run_all(engine: Engine, doing: str, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`engine.map`, with a line of progress every few seconds."""
    results: list[Result] = []
    started = reported = time.monotonic()
    for result in engine.map(function, items) if items else ():
        results.append(result)
        if (now := time.monotonic()) - reported >= PROGRESS_EVERY_S and len(results) < len(items):
            reported = now
            left_s = (now - started) * (len(items) / len(results) - 1)
            left = f"{left_s:.0f} s" if left_s < 120 else f"{left_s / 60:.0f} min"
            log.info("%s: %s of %s, about %s left", doing, f"{len(results):,}", f"{len(items):,}", left)
    return results
