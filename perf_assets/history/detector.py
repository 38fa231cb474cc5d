"""Finds level shifts: proposes cuts generously, then drops the weakest until every one left is significant."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from perf_assets.history.evidence import gap, order_p_value, size_p_value
from perf_assets.history.noise import as_levels, is_material, median, residuals, spread, stretches
from perf_assets.history.series import Values

SHORTEST_LEVEL = 3
SIGNIFICANCE = 0.01
FARTHEST_EVIDENCE = 300
# Standard errors at which a cut is proposed: against a whole stretch, and against the runs nearby.
PROPOSAL, LOCAL_PROPOSAL = 3, 4
LONG_SERIES = 1000
LOCAL_WIDTHS = np.array([[4], [12], [40]])

Points = NDArray[np.int64]


@dataclass(frozen=True)
class Shift:
    point: int
    """The first point at the new level."""
    before: float
    after: float
    p_value: float


def find_shifts(values: Values) -> list[Shift]:
    """The level shifts in a series of finite values."""
    if len(values) < 2 * SHORTEST_LEVEL:
        return []
    levels = as_levels(values)
    cuts, p_values = _prune(values, levels, _propose(levels))
    medians = pairwise(map(median, stretches(values, cuts)))
    return [Shift(cut, *pair, p_value) for cut, pair, p_value in zip(cuts, medians, p_values, strict=True)]


def _propose(levels: Values) -> list[int]:
    """Binary segmentation, with spikes damped."""
    size = len(levels)
    if not (noise := spread(levels[1:] - levels[:-1]) / math.sqrt(2)):
        return []
    padded = np.concatenate([levels[1:3], levels, levels[-3:-1]])
    running_median = np.sort(np.stack([padded[offset : offset + size] for offset in range(5)], axis=1))[:, 2]
    calm = np.clip(levels, running_median - 2 * noise, running_median + 2 * noise)
    sums = np.concatenate([[0], np.cumsum(calm - calm[0])])
    if size > LONG_SERIES:
        # Sums of ten runs show drift, which would otherwise bring hundreds of proposals only to have them dropped.
        noise = max(noise, spread(np.diff(sums[::10], 2)) / math.sqrt(20))
    sums /= noise

    cuts = []
    pending = [(0, size)]
    while pending:
        start, end = pending.pop()
        if end - start < 2 * SHORTEST_LEVEL:
            continue
        at = np.arange(start + SHORTEST_LEVEL, end - SHORTEST_LEVEL + 1)
        contrast = _contrast(sums, start, at, end)
        if contrast.max() < PROPOSAL:
            # A level that comes and goes barely shows against a long stretch.
            nearby = _contrast(sums, np.maximum(at - LOCAL_WIDTHS, start), at, np.minimum(at + LOCAL_WIDTHS, end))
            if (contrast := nearby.max(axis=0)).max() < LOCAL_PROPOSAL:
                continue
        cuts.append(cut := int(at[contrast.argmax()]))
        pending += [(start, cut), (cut, end)]
    return sorted(cuts)


def _contrast(sums: Values, start: int | Points, at: Points, end: int | Points) -> Values:
    left, right, middle = at - start, end - at, sums[at]
    difference = (sums[end] - middle) / right - (middle - sums[start]) / left
    contrast: Values = np.abs(difference) * np.sqrt(left * right / (left + right))
    return contrast


def _prune(values: Values, levels: Values, cuts: list[int]) -> tuple[list[int], list[float]]:
    @cache
    def judge(start: int, cut: int, end: int) -> float:
        p_value = _p_value(levels, start, cut, end)
        is_settled = p_value > 1 or is_material(median(values[start:cut]), median(values[cut:end]))
        return p_value if is_settled else 1

    bounds = [0, *cuts, len(levels)]
    p_values = [1.0] * len(cuts)

    def revise(first: int, last: int) -> None:
        """Places these cuts anew, and judges them and their neighbours."""
        for index in range(max(first, 0), min(last + 1, len(p_values))):
            bounds[index + 1] = _locate(levels, *bounds[index : index + 3])
        for index in range(max(first - 1, 0), min(last + 2, len(p_values))):
            p_values[index] = judge(*bounds[index : index + 3])

    revise(0, len(cuts))
    while p_values and (weakest := max(p_values)) > SIGNIFICANCE:
        dropped = p_values.index(weakest)
        del bounds[dropped + 1], p_values[dropped]
        revise(dropped - 1, dropped)
    return bounds[1:-1], p_values


def _p_value(levels: Values, start: int, cut: int, end: int) -> float:
    """The larger of both tests' p-values, times the number of places where the search could have found a cut."""
    first = max(start, cut - FARTHEST_EVIDENCE)
    window, at = levels[first : min(end, cut + FARTHEST_EVIDENCE)], cut - first
    # A short level in the midst of a series has many more places to turn up in than a lasting one.
    inner = [length for length, is_inner in ((cut - start, start > 0), (end - cut, end < len(levels))) if is_inner]
    # Both factors were set by simulation, for fewer than one false alarm in 20,000 points.
    places = 5 * math.sqrt(len(levels)) * max(1, 1.5 * len(window) / min(inner, default=math.inf))
    if (by_size := places * size_p_value(window, at)) > SIGNIFICANCE:
        return by_size
    nearer_new = np.abs(window - median(window[at:])) < np.abs(window - median(window[:at]))
    if min(np.count_nonzero(nearer_new[at:]), np.count_nonzero(~nearer_new[:at])) < SHORTEST_LEVEL:
        return 1  # No level, but a spike of two runs and a neighbour.
    by_order = order_p_value(window, at)
    # Ranks of a few points never prove much. Where clear room parts the sides, the cut has just one place to be.
    is_clear = gap(window, at) > 2 * spread(residuals(window, [at]))
    return max(by_size, by_order if is_clear else places * by_order)


def _locate(levels: Values, start: int, cut: int, end: int) -> int:
    """The best place for a cut between its neighbours. Each point votes for a side, and none too loudly."""
    start, end = max(start, cut - FARTHEST_EVIDENCE), min(end, cut + FARTHEST_EVIDENCE)
    old, new = levels[start:cut], levels[cut:end]
    before, after = median(old), median(new)
    loudest = max(abs(after - before) / 2, 1.5 * spread(np.concatenate([old - before, new - after])))
    votes = np.clip(levels[start:end] - (before + after) / 2, -loudest, loudest) * np.sign(after - before)
    return start + SHORTEST_LEVEL + int(np.cumsum(votes)[SHORTEST_LEVEL - 1 : -SHORTEST_LEVEL].argmin())
