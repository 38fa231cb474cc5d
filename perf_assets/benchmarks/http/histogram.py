"""Times in buckets that each are 0.2 % wider than the last, as in DDSketch: bounded memory, and tails true to 0.1 %.

It is plain Python, since an older `ray[serve]` comes without numpy.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

BUCKETS_PER_DOUBLING = 1 / math.log2(1.002)


class Histogram:
    def __init__(self, times_ms: Sequence[float] = ()) -> None:
        self.count = len(times_ms)
        self.least, self.most = min(times_ms, default=math.inf), max(times_ms, default=0.0)
        self._counts = Counter(map(math.floor, map(BUCKETS_PER_DOUBLING.__mul__, map(math.log2, times_ms))))

    def merge(self, other: "Histogram") -> None:
        self.count += other.count
        self.least, self.most = min(self.least, other.least), max(self.most, other.most)
        self._counts.update(other._counts)

    def percentile(self, percent: float) -> float:
        """The least time that `percent` of all were within (the nearest rank). There must be one."""
        rank, buckets = max(1, math.ceil(self.count * percent / 100 - 1e-9)), sorted(self._counts)
        return self._middle(buckets[bisect_left(list(accumulate(map(self._counts.__getitem__, buckets))), rank)])

    def count_above(self, limit_ms: float) -> int:
        return sum(count for middle, count in self.buckets() if middle > limit_ms)

    def buckets(self) -> list[tuple[float, int]]:
        """The middle and the count of each bucket that is not empty."""
        return [(self._middle(bucket), count) for bucket, count in sorted(self._counts.items())]

    def _middle(self, bucket: int) -> float:
        return min(max(math.exp2((bucket + 0.5) / BUCKETS_PER_DOUBLING), self.least), self.most)
