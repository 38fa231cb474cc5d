"""Ways to load a server, whatever its protocol. A call that fails or overruns its deadline is counted, never timed."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple

from perf_assets.benchmarks.http.histogram import Histogram
from perf_assets.benchmarks.http.queueing import MOST_QUEUE_GROWTH, QueueTrend

FAILURES_IN_A_ROW = 10


class Streamed(NamedTuple):
    tokens: int
    first_token_at: float
    """On the clock of `perf_counter`."""


Call = Callable[[], Awaitable[Any]]
"""Makes one request and raises unless it succeeded. A streaming call returns `Streamed`."""


@dataclass
class Load:
    """Drives one call, and keeps what it saw."""

    call: Call
    timeout_s: float
    concurrency: int = 1
    latencies_ms: list[float] = field(default_factory=list)
    first_token_ms: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)
    """For each trial: requests a second, or tokens a second for a streaming call."""
    errors: list[str] = field(default_factory=list)
    gave_up: bool = False
    """Set when call after call fails, so that a dead server does not cost every remaining deadline."""
    shortfall: str | None = None
    """Why the latencies of `fixed_rate` are no measurement."""
    _delivered: int = 0
    _failures_in_a_row: int = 0

    async def serial(self, requests: int) -> None:
        for _ in range(requests):
            if not self.gave_up:
                await self._once(perf_counter())

    async def trial(self, duration_s: float, *, batches: bool = False) -> None:
        """Keeps `concurrency` calls going for `duration_s`, and adds their rate to `rates`.

        The clock runs until the last answer, so the work that is counted is exactly the work that was timed.
        With `batches`, all calls of one round end before the next round starts.
        """
        start, before = perf_counter(), self._delivered

        def goes_on() -> bool:
            return perf_counter() - start < duration_s and not self.gave_up

        async def worker() -> None:
            await self._once(perf_counter())
            while not batches and goes_on():
                await self._once(perf_counter())

        while not self.gave_up:
            await asyncio.gather(*(worker() for _ in range(self.concurrency)))
            if not goes_on():
                break
        if self._delivered > before:
            self.rates.append((self._delivered - before) / (perf_counter() - start))

    async def fixed_rate(self, per_second: float, duration_s: float) -> None:
        """Times each call from when it was due, so that a stall delays every call that it would delay for users."""
        start, trend = perf_counter(), QueueTrend(duration_s)

        async def timed(due: float) -> None:
            if latency_ms := await self._once(due):
                trend.add(due - start, Histogram([latency_ms]))

        async with asyncio.TaskGroup() as calls:
            for number in range(max(1, round(per_second * duration_s))):
                due = start + number / per_second
                # Event loops round to the millisecond, and may wake early.
                while (early_s := due - perf_counter()) > 0:
                    await asyncio.sleep(early_s)
                if self.gave_up:
                    break
                calls.create_task(timed(due))
        if trend.growth > MOST_QUEUE_GROWTH:
            answered = len(self.latencies_ms) / (perf_counter() - start)
            self.shortfall = (
                f"The rate of {per_second:,g} a second was not held: about {answered:,.3g} a second were answered, "
                "and the wait kept growing. Give a lower rate."
            )

    def end_warm_up(self) -> None:
        """Forgets the times so far. Errors stay: a failure is a failure whenever it comes."""
        self.latencies_ms, self.first_token_ms, self.rates = [], [], []

    async def _once(self, since: float) -> float | None:
        """The latency in milliseconds, unless the call failed."""
        try:
            async with asyncio.timeout(self.timeout_s) as deadline:
                reply = await self.call()
                end = perf_counter()
        except Exception as error:
            self.errors.append(f"No answer within {self.timeout_s:g} s" if deadline.expired() else one_line(error))
            self._failures_in_a_row += 1
            self.gave_up |= self._failures_in_a_row >= self.concurrency + FAILURES_IN_A_ROW
            return None
        self._failures_in_a_row = 0
        self.latencies_ms.append((end - since) * 1000)
        if isinstance(reply, Streamed):
            self._delivered += reply.tokens
            self.first_token_ms.append((reply.first_token_at - since) * 1000)
        else:
            self._delivered += 1
        return self.latencies_ms[-1]


async def count_tokens(stream: AsyncIterable[object]) -> Streamed:
    tokens, first_token_at = 0, 0.0
    async for _ in stream:
        first_token_at = first_token_at or perf_counter()
        tokens += 1
    if not tokens:
        raise EOFError("the stream held no token")
    return Streamed(tokens, first_token_at)


def one_line(error: BaseException) -> str:
    """Of a long message, such as a remote traceback, the end names the cause."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[-300:]}"
