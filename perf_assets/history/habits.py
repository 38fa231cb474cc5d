"""How a suite's noise drifts and spikes. One series is too short to show either, so its metrics are pooled."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

from perf_assets.history.findings import Finding
from perf_assets.history.noise import spread
from perf_assets.history.series import Values

SPIKE_SPREADS = 4
SEVERAL = 3
# The newest of 30 runs holds the largest spike once in 30 times, though seldom by much.
NEARLY = 0.95
MOST_AUTOCORRELATION = 0.7


class Habits:
    """Learnt from the runs before those that are tested."""

    def __init__(self, tests: Sequence[Finding]) -> None:
        self._tests = list({test.series: test for test in reversed(tests) if test.noise.deviation}.values())
        centred = (test.past - test.past.mean() for test in self._tests)
        each = [past[1:] @ past[:-1] / (past @ past) for past in centred]
        self.autocorrelation = float(np.clip(np.mean(each or 0), 0, MOST_AUTOCORRELATION))

    def chance_of_spikes(self, test: Finding) -> float:
        """That so many of the newest runs stray so far, though the level is unchanged."""
        size = float(np.abs(test.strays).min())
        own = np.count_nonzero(np.sign(test.distance) * test.past >= size)
        share = own / len(test.past) if own > 1 else 0.0
        if test.verdict == "regression" and test.noise.deviation:
            share = max(share, self._share_of_suite(size, test.past))
        return float(bdtrc(len(test.strays) - 1, len(test.series.values) - test.since, share))

    def spike_together(self, metrics: int) -> bool:
        """Whether anything like so many metrics have spiked in one run."""
        return metrics < SEVERAL or metrics <= 2 * int(np.bincount(self._spikes[-1].astype(int)).max(initial=1))

    def _share_of_suite(self, size: float, past: Values) -> float:
        sizes, spreads, coarse, metrics, runs = self._spikes
        # A noisy metric's spikes do not excuse a quiet one, nor a count's ticks a timing.
        alike = (sizes >= size / 2) & (spreads >= size / spread(past) / 2) & (coarse <= _is_coarse(past))
        # One wild metric, or one bad run of the whole suite, is no habit.
        if min(np.count_nonzero(np.bincount(each[alike].astype(int))) for each in (metrics, runs)) < SEVERAL:
            return 0
        return int(np.count_nonzero(sizes[alike] >= NEARLY * size)) / self._values

    @cached_property
    def _values(self) -> int:
        return sum(len(test.past) for test in self._tests if test.series.better)

    @cached_property
    def _spikes(self) -> Values:
        """A column per value that strayed far the bad way: size, that in spreads, `_is_coarse`, metric and run."""
        columns = []
        for metric, test in enumerate(self._tests):
            if test.series.better:
                worse, width = test.past if test.series.better == "lower" else -test.past, spread(test.past)
                at = np.flatnonzero(worse > SPIKE_SPREADS * width)
                runs = test.series.positions[test.since - len(worse) + at]
                columns.append(np.broadcast_arrays(worse[at], worse[at] / width, _is_coarse(worse), metric, runs))
        return np.concatenate(columns, axis=1)


def _is_coarse(past: Values) -> bool:
    """Mostly at one value, as a count of errors is, so that its smallest step looks like a spike."""
    return bool(2 * np.count_nonzero(past) < len(past))
