"""Sums up the reports of one stage, in memory that does not grow with its length."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from time import perf_counter

from perf_assets.benchmarks.http.generator import EARLY_S, Report, Stage, Success
from perf_assets.benchmarks.http.histogram import Histogram
from perf_assets.benchmarks.http.queueing import QueueTrend

MOST_INTERVALS = 120
SHORTEST_INTERVAL_S = 0.25
_DUE, _INDEX = itemgetter(0), itemgetter(3)


class Tally:
    """A request belongs to the moment when it was due. Those of the warm-up count only in the timeline."""

    def __init__(self, stage: Stage, start: float, requests: int, processes: int) -> None:
        self.stage, self.processes = stage, processes
        self.latency, self.first_byte = Histogram(), Histogram()
        self.by_request = [Histogram() for _ in range(requests)]
        self.first_byte_by_request = [Histogram() for _ in range(requests)]
        self.trends = [QueueTrend(stage.duration_s) for _ in range(requests)]
        self.errors: Counter[tuple[int, str]] = Counter()
        self.warm_up_errors: Counter[tuple[int, str]] = Counter()
        self.interval_s = max(
            (stage.warm_up_s + stage.duration_s) / MOST_INTERVALS, SHORTEST_INTERVAL_S, 5 / (stage.rate or math.inf)
        )
        self.timeline: defaultdict[int, Histogram] = defaultdict(Histogram)
        """By interval. The measurement begins with interval 0, and the warm-up lies before it."""
        self.timeline_errors: Counter[int] = Counter()
        self.work_done = 0.0
        """Successes, each counted by the share of its time that lay within the measurement."""
        self.answered = 0
        """Successes that ended within the measurement."""
        self.pauses_s: list[float] = []
        self.unsent, self.busy_share = 0, 0.0
        self.ran_out_of_connections = self.stopped_early = False
        # At a rate, the first measured request may leave a little early.
        self._zero = start + stage.warm_up_s - (EARLY_S if stage.rate else 0)

    @property
    def elapsed_s(self) -> float:
        """Since the warm-up ended."""
        return perf_counter() - self._zero

    @property
    def failed(self) -> int:
        return self.errors.total()

    @property
    def error_percent(self) -> float:
        return 100 * self.failed / max(1, self.failed + self.latency.count)

    @property
    def queue_growth(self) -> float:
        return max(trend.growth for trend in self.trends)

    def add(self, report: Report) -> None:
        self._add_successes(sorted(report.successes, key=_DUE))
        for due, index, reason in report.failures:
            (self.errors if due >= self._zero else self.warm_up_errors)[index, reason] += 1
            self.timeline_errors[math.floor((due - self._zero) / self.interval_s)] += 1
        self.pauses_s += report.pauses_s
        self.unsent += report.unsent
        self.busy_share = max(self.busy_share, report.busy_share)
        self.ran_out_of_connections |= report.ran_out_of_connections

    def _add_successes(self, successes: list[Success]) -> None:
        """Takes them in batches that lie within one interval and one fifth."""
        while successes:
            elapsed_s = successes[0][0] - self._zero
            steps_s = self.interval_s, self.stage.duration_s / 5
            until = self._zero + min((elapsed_s // step_s + 1) * step_s for step_s in steps_s)
            size = bisect_left(successes, until, 1, key=_DUE)
            self._add_batch(elapsed_s, successes[:size])
            successes = successes[size:]

    def _add_batch(self, elapsed_s: float, batch: list[Success]) -> None:
        latencies = _latencies(batch)
        self.timeline[int(elapsed_s // self.interval_s)].merge(latencies)
        self._count_work(batch, latencies.most / 1000)
        if elapsed_s < 0:
            return
        self.latency.merge(latencies)
        by_request = {0: batch}
        if len(self.by_request) > 1:
            by_request = {index: list(group) for index, group in groupby(sorted(batch, key=_INDEX), _INDEX)}
        for index, group in by_request.items():
            own = latencies if group is batch else _latencies(group)
            first_bytes = Histogram([(first_byte - due) * 1000 for due, first_byte, _, _ in group])
            self.first_byte.merge(first_bytes)
            self.first_byte_by_request[index].merge(first_bytes)
            self.by_request[index].merge(own)
            self.trends[index].add(elapsed_s, own)

    def _count_work(self, batch: list[Success], longest_s: float) -> None:
        start, stop = self._zero, self._zero + self.stage.duration_s
        if start <= batch[0][0] and batch[-1][0] + longest_s < stop:
            self.work_done += len(batch)
            self.answered += len(batch)
            return
        for due, _, end, _ in batch:
            self.work_done += max(0, min(end, stop) - max(due, start)) / (end - due)
            self.answered += start <= end < stop


def _latencies(successes: Iterable[Success]) -> Histogram:
    return Histogram([(end - due) * 1000 for due, _, end, _ in successes])
