"""Timed calls to a server, and their failures."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Generic, NamedTuple, TypeVar

import tenacity

from perf_assets.errors import RunFailedError

Item = TypeVar("Item")
Value = TypeVar("Value")

MOST_UNANSWERED_IN_A_ROW = 3
RETRY_PAUSES_S = (0.2, 1, 3)
_CLOCK_OFFSET = time.time() - time.perf_counter()


def client_time() -> datetime:
    """The time on this machine, by a clock that is never set back or forward."""
    return datetime.fromtimestamp(_CLOCK_OFFSET + time.perf_counter(), UTC)


class Timed(NamedTuple, Generic[Value]):
    value: Value
    seconds: float


class CallFailedError(RunFailedError):
    """One call failed. `status` is None if no whole reply came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class NoAccessError(CallFailedError):
    """The server cannot be reached or does not let us in, so further calls are pointless."""


class FailureBudget:
    """Counts failed calls, and raises once they show that the server has gone or refuses access."""

    def __init__(self, concurrency: int = 1) -> None:
        # One stall fails every call in flight, which counts as once.
        self._most = MOST_UNANSWERED_IN_A_ROW + concurrency - 1
        self._in_a_row = 0
        self._lock = threading.Lock()

    def reset(self) -> None:
        self._in_a_row = 0

    def record(self, error: CallFailedError) -> None:
        with self._lock:
            self._in_a_row += error.status is None
            if isinstance(error, NoAccessError) or self._in_a_row >= self._most:
                raise error


def retrying() -> tenacity.Retrying:
    """Tries again after each of `RETRY_PAUSES_S`. The caller says on what, with `copy`."""
    pauses = tenacity.wait_chain(*map(tenacity.wait_fixed, RETRY_PAUSES_S))
    return tenacity.Retrying(wait=pauses, stop=tenacity.stop_after_attempt(len(RETRY_PAUSES_S) + 1), reraise=True)


def with_retries(call: Callable[[], Value]) -> Value:
    """For a call that is not being timed: tries again through a server's brief trouble or restart."""
    return retrying().copy(retry=tenacity.retry_if_exception(_is_transient))(call)


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, CallFailedError) and (not error.status or error.status >= 500 or error.status == 429)


@contextmanager
def threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """On an error or Ctrl-C, drops the work not yet begun and waits for the rest, so that clean-up misses nothing."""
    # The pool itself does not wait for a thread that it was starting when Ctrl-C struck.
    workers: list[threading.Thread] = []
    pool = ThreadPoolExecutor(count, initializer=lambda: workers.append(threading.current_thread()))
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.join()


def uninterrupted(call: Callable[[], Value]) -> Value:
    """Ctrl-C waits for the call, or the server could still be making what clean-up has just looked for."""
    with threads(1) as pool:
        return pool.submit(call).result()


def for_each(call: Callable[[Item], Value], items: Iterable[Item], concurrency: int = 4) -> list[Value]:
    with threads(concurrency) as pool:
        return list(pool.map(call, items))
