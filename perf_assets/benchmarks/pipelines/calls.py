"""Timed calls to a server, and their failures."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Generic, NamedTuple, TypeVar

from perf_assets.errors import RunFailedError

Item = TypeVar("Item")
Value = TypeVar("Value")

MOST_UNANSWERED_IN_A_ROW = 3
RETRY_PAUSES_S = (0.2, 1, 3)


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


class Patience:
    """Bears with failed calls, until they show that the server has gone or shut us out."""

    def __init__(self, concurrency: int = 1) -> None:
        # One stall fails every call in flight, which counts as once.
        self._most = MOST_UNANSWERED_IN_A_ROW + concurrency - 1
        self._in_a_row = 0
        self._lock = threading.Lock()

    def renew(self) -> None:
        self._in_a_row = 0

    def bear(self, error: CallFailedError) -> None:
        with self._lock:
            self._in_a_row += error.status is None
            if isinstance(error, NoAccessError) or self._in_a_row >= self._most:
                raise error


def persistently(ask: Callable[[], Value]) -> Value:
    """A call that is not being timed, tried again through a server's brief trouble or restart."""
    for seconds in RETRY_PAUSES_S:
        try:
            return ask()
        except CallFailedError as error:
            if error.status and error.status < 500 and error.status != 429:
                raise
        time.sleep(seconds)
    return ask()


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


def seen_through(call: Callable[[], Value]) -> Value:
    """Ctrl-C waits for the call, or the server could still be making what clean-up has just looked for."""
    with threads(1) as pool:
        return pool.submit(call).result()


def for_each(call: Callable[[Item], Value], items: Iterable[Item], concurrency: int = 4) -> list[Value]:
    with threads(concurrency) as pool:
        return list(pool.map(call, items))
