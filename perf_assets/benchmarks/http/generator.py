"""Sends one process's share of the load, and reports what became of each request."""

import asyncio
import errno
import math
import os
import socket
import ssl
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from perf_assets.benchmarks.http.connection import Connection, HttpError

TICK_S = 0.01
REPORT_EVERY_S = 0.1
# Timers round to the millisecond. A request that leaves this much early is not charged for that.
EARLY_S = 0.002
# How long after the end an overdue request may still be sent.
GRACE_S = 1.0
RECONNECT_S = 0.05
SHORTEST_PAUSE_S = 0.025
SCHEDSTAT = Path("/proc/self/schedstat")
OUT_OF_SOCKETS = "the client could open no more connections"

Success = tuple[float, float, float, int]
"""When a request was due, when its answer's body began, when that ended, and the request's index."""


class WireRequest(NamedTuple):
    message: bytes
    ok_statuses: frozenset[int]
    is_head: bool


@dataclass(frozen=True, repr=False)
class Target:
    """Where requests go, and their bytes. Those hold the secrets."""

    host: str
    port: int
    tls: bool
    ca_certificates: str | None
    requests: Sequence[WireRequest]
    order: Sequence[int]
    """Indexes of `requests`, to be repeated."""


@dataclass(frozen=True)
class Stage:
    """A stretch of steady load: at `rate` over at most `connections`, or without a rate on all of them."""

    rate: float | None
    connections: int
    warm_up_s: float
    duration_s: float
    timeout_s: float


@dataclass
class Report:
    """What happened since the last report. Times are on the clock of `perf_counter`, which all processes share."""

    successes: list[Success] = field(default_factory=list)
    failures: list[tuple[float, int, str]] = field(default_factory=list)
    """When it was due, the request's index, and the reason."""
    pauses_s: list[float] = field(default_factory=list)
    """Each time that this process was held up after the warm-up, for how long."""
    is_last: bool = False
    """The fields below are set in the last report."""
    unsent: int = 0
    ran_out_of_connections: bool = False
    cpu_s: float = 0
    busy_share: float = 0
    """The share of the time after the warm-up in which this process ran or waited for a CPU."""


class _Caller(Connection):
    """A connection that remembers which request it carries."""

    due = sent_at = 0.0
    index = 0


class Generator:
    def __init__(self, target: Target, report: Callable[[Report], object]) -> None:
        self._target, self._send_report = target, report
        self._requests = target.requests
        self._tls = ssl.create_default_context(cadata=target.ca_certificates) if target.tls else None
        self._loop = asyncio.get_running_loop()
        self._idle: list[_Caller] = []
        self._callers: set[_Caller] = set()
        self._connecting: set[asyncio.Task[None]] = set()
        # Opened now, since connections may later take every file that this process is allowed.
        self._schedstat = os.open(SCHEDSTAT, os.O_RDONLY) if SCHEDSTAT.exists() else None
        self._report = Report()
        self._timer: asyncio.TimerHandle | None = None

    async def run(self, stage: Stage, start: float, position: int) -> None:
        """Runs a stage from the time `start` until its last answer, beginning at `position` of the order."""
        self._stage, self._start, self._rate = stage, start, stage.rate
        self._end = start + stage.warm_up_s + stage.duration_s
        self._planned = math.ceil((stage.rate or 0) * (stage.warm_up_s + stage.duration_s) - 1e-9)
        self._sent = self._in_flight = 0
        self._stopped = self._ran_out = False
        order = self._target.order
        self._order = cycle([*order[position:], *order[:position]])
        cpu_before = time.process_time()
        if stage.rate:
            self._send_due()
        else:
            while (early_s := start - perf_counter()) > 0:
                await asyncio.sleep(early_s)
            for _ in range(stage.connections):
                self._launch(perf_counter())
        busy_share = await self._watch()
        last = self._report
        last.is_last, last.busy_share, last.cpu_s = True, busy_share, time.process_time() - cpu_before
        last.unsent, last.ran_out_of_connections = 0 if self._stopped else self._planned - self._sent, self._ran_out
        self.stop()
        self._flush()

    def stop(self) -> None:
        """Sends no more. Requests under way are awaited."""
        self._stopped = True
        if self._timer:
            self._timer.cancel()

    async def _watch(self) -> float:
        """Reports and enforces deadlines until the stage is over. Returns the busy share."""
        measured_from = self._start + self._stage.warm_up_s
        now = reported_at = perf_counter()
        first = last = (now, self._busy_s())
        while self._in_flight or self._is_sending(now):
            before = now
            await asyncio.sleep(TICK_S)
            now = perf_counter()
            pause_s = min(now, self._end) - max(before + TICK_S, measured_from)
            if pause_s > SHORTEST_PAUSE_S:
                self._report.pauses_s.append(pause_s)
            if now - reported_at >= REPORT_EVERY_S:
                reported_at = now
                self._time_out(before)
                self._flush()
                if now < self._end and not self._stopped:
                    last = (now, self._busy_s())
                    first = last if now < measured_from else first
        return (last[1] - first[1]) / (last[0] - first[0]) if last[0] > first[0] else 0

    def _busy_s(self) -> float:
        """This process's time on a CPU and, where Linux tells, in the queue for one."""
        queued_ns = int(os.pread(self._schedstat, 100, 0).split()[1]) if self._schedstat else 0
        return time.process_time() + queued_ns / 1e9

    def _is_sending(self, now: float) -> bool:
        is_behind = self._sent < self._planned and now < self._end + GRACE_S
        return not self._stopped and (now < self._end or is_behind)

    def _flush(self) -> None:
        report, self._report = self._report, Report()
        self._send_report(report)

    def _time_out(self, now: float) -> None:
        self._callers = {caller for caller in self._callers if caller.is_open}
        for caller in [caller for caller in self._callers if 0 < caller.sent_at < now - self._stage.timeout_s]:
            caller.close(TimeoutError())

    def _send_due(self) -> None:
        """Sends what is due, and sets the timer for the next request."""
        self._catch_up(perf_counter())
        now = perf_counter()
        if self._rate and self._sent < self._planned and self._is_sending(now):
            wait_s = self._start + self._sent / self._rate - now - EARLY_S / 2
            self._timer = self._loop.call_later(max(wait_s, EARLY_S / 2), self._send_due)

    def _catch_up(self, now: float) -> None:
        """Overdue requests wait as a count, not in a queue, so a backlog takes no memory."""
        if not self._rate or self._stopped or now > self._end + GRACE_S:
            return
        while self._sent < self._planned and (due := self._start + self._sent / self._rate) < now + EARLY_S:
            if self._in_flight >= self._stage.connections:
                self._ran_out = True
                return
            self._sent += 1
            self._launch(min(due, perf_counter()))

    def _launch(self, due: float) -> None:
        self._in_flight += 1
        index = next(self._order)
        while self._idle:
            if (caller := self._idle.pop()).can_send():
                caller.due, caller.sent_at, caller.index = due, perf_counter(), index
                request = self._requests[index]
                caller.send(request.message, request.is_head)
                return
        task = self._loop.create_task(self._connect(due, index))
        self._connecting.add(task)
        task.add_done_callback(self._connecting.discard)

    async def _connect(self, due: float, index: int) -> None:
        caller = _Caller(self._done)
        caller.due, caller.sent_at, caller.index = due, perf_counter(), index
        try:
            async with asyncio.timeout(self._stage.timeout_s):
                await self._loop.create_connection(lambda: caller, self._target.host, self._target.port, ssl=self._tls)
            if not caller.can_send():
                raise ConnectionError("the server closed the connection at once")
        except Exception as error:
            # Without a rate, a server that is down would be called as fast as it can refuse.
            await asyncio.sleep(0 if self._rate else RECONNECT_S)
            self._done(caller, error)
        else:
            self._callers.add(caller)
            caller.send(self._requests[index].message, self._requests[index].is_head)

    def _done(self, caller: _Caller, error: Exception | None) -> None:
        now = perf_counter() if error else caller.received_at
        if error is None and now - caller.sent_at > self._stage.timeout_s:
            error = TimeoutError()
        elif error is None and caller.status not in self._requests[caller.index].ok_statuses:
            error = HttpError(f"status {caller.status}")
        if error:
            self._report.failures.append((caller.due, caller.index, _reason(error, self._stage.timeout_s)))
        else:
            self._report.successes.append((caller.due, caller.first_byte_at or now, now, caller.index))
        self._in_flight -= 1
        caller.sent_at = 0
        if caller.is_open:
            self._idle.append(caller)
        if self._rate:
            self._catch_up(now)
        elif now < self._end and not self._stopped:
            self._launch(now)


def _reason(error: Exception, timeout_s: float) -> str:
    """Never quotes the server, which may echo a secret."""
    if isinstance(error, TimeoutError):
        return f"no answer within {timeout_s:g} s"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"certificate not trusted: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason}"
    if isinstance(error, socket.gaierror):
        return "the host's name cannot be resolved"
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL):
        return OUT_OF_SOCKETS
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return str(error) or type(error).__name__
