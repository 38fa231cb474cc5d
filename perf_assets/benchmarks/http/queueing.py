"""Tells an overloaded service from a slow one."""

from perf_assets.benchmarks.http.histogram import Histogram

LEAST_PER_FIFTH = 5
MOST_QUEUE_GROWTH = 0.05


class QueueTrend:
    """Compares the first fifth of a stage's requests with the last, to see whether a queue builds up."""

    def __init__(self, duration_s: float) -> None:
        self._duration_s = duration_s
        self.first, self.last = Histogram(), Histogram()

    def add(self, elapsed_s: float, latencies: Histogram) -> None:
        if elapsed_s < 0.2 * self._duration_s:
            self.first.merge(latencies)
        elif elapsed_s >= 0.8 * self._duration_s:
            self.last.merge(latencies)

    @property
    def growth(self) -> float:
        """By how many seconds a second the wait grew, which is the share by which the rate exceeds the throughput.

        It is 0 unless the fastest of the last fifth was slower than nine in ten of the first: a stall that passed, or
        answers that vary widely, are no queue.
        """
        if min(self.first.count, self.last.count) < LEAST_PER_FIFTH:
            return 0
        return max(0, self.last.least - self.first.percentile(90)) / 1000 / (0.6 * self._duration_s)
