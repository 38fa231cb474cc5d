"""Finds level shifts by binary segmentation, then backward elimination until every cut left is significant."""

import math
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np

from perf_assets.history.evidence import gap, order_p_value, size_p_value
from perf_assets.history.noise import as_levels, is_material, median, residuals, spread, stretches
from perf_assets.history.series import Points, Values

SHORTEST_LEVEL = 3
SIGNIFICANCE = 0.01
FARTHEST_EVIDENCE = 300
# Standard errors at which a cut is proposed: against a whole stretch, and against the runs nearby.
PROPOSAL, LOCAL_PROPOSAL = 3, 4
LONG_SERIES = 1000
# Drift makes small steps far more often than large ones, so a step smaller than this needs more evidence.
USUAL_STEP = 0.1
OUTLIER_SPREADS = 4
LOCAL_WIDTHS = np.array([[4], [12], [40]])


@dataclass(frozen=True)
class Shift:
    point: int
    """The first point at the new level."""
    before: float
    after: float
    p_value: float
    trend_end: int | None = None
    """Where the change is gradual, the first point at its last level."""


def find_shifts(values: Values) -> list[Shift]:
    """The level shifts in a series of finite values. A steady trend is one shift."""
    if len(values) < 2 * SHORTEST_LEVEL:
        return []
    levels = as_levels(values)
    cuts, p_values = _prune(values, levels, _propose(levels))
    medians = pairwise(map(median, stretches(values, cuts)))
    shifts = [Shift(cut, *pair, p_value) for cut, pair, p_value in zip(cuts, medians, p_values, strict=True)]
    return _merge_trends(levels, shifts) if len(shifts) > 1 else shifts


def _merge_trends(levels: Values, shifts: list[Shift]) -> list[Shift]:
    """Joins neighbouring shifts that go the same way, if each is gradual."""
    bounds = [0, *(shift.point for shift in shifts), len(levels)]
    merged: list[Shift] = []
    trend = 0
    for index, shift in enumerate(shifts):
        direction = int(np.sign(shift.after - shift.before)) if _is_gradual(levels, *bounds[index : index + 3]) else 0
        if direction and direction == trend:
            p_value = min(merged[-1].p_value, shift.p_value)
            merged[-1] = replace(merged[-1], after=shift.after, p_value=p_value, trend_end=shift.point)
        else:
            merged.append(shift)
        trend = direction
    return merged


def _is_gradual(levels: Values, start: int, cut: int, end: int) -> bool:
    """Whether the slope within the two levels explains more than half of the difference between them."""
    old, new = levels[start:cut], levels[cut:end]
    step = median(new) - median(old)
    rises = [side[len(side) // 2 :][: len(side) // 2] - side[: len(side) // 2] for side in (old, new)]
    slope = median(np.concatenate([rise / len(rise) for rise in rises]))
    return bool(step and slope * (end - start) / 2 / step > 0.5)


def _propose(levels: Values) -> list[int]:
    """Binary segmentation, with spikes damped."""
    size = len(levels)
    if not (noise := spread(levels[1:] - levels[:-1]) / math.sqrt(2)):
        return []
    padded = np.concatenate([levels[1:3], levels, levels[-3:-1]])
    running_median = np.sort(np.stack([padded[offset : offset + size] for offset in range(5)], axis=1))[:, 2]
    clipped = np.clip(levels, running_median - 2 * noise, running_median + 2 * noise)
    sums = np.concatenate([[0], np.cumsum(clipped - clipped[0])])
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
    # The factors were set by simulation, for fewer than one false alarm in 20,000 points.
    places = 5 * math.sqrt(len(levels)) * max(1, 0.5 * len(window) / min(inner, default=math.inf))
    before, after = median(window[:at]), median(window[at:])
    size_prior = (USUAL_STEP / min(max(abs(after - before), 0.02), 0.33)) ** 2
    if (by_size := places * size_prior * size_p_value(window, at)) > SIGNIFICANCE:
        return by_size
    nearer_new = np.abs(window - after) < np.abs(window - before)
    if min(np.count_nonzero(nearer_new[at:]), np.count_nonzero(~nearer_new[:at])) < SHORTEST_LEVEL:
        return 1  # No level, but a spike of two runs and a neighbour.
    # A spike would cost a short level most of its evidence by rank, so points far outside both levels are left out.
    is_usual = np.abs(window - (before + after) / 2) <= abs(after - before) + OUTLIER_SPREADS * spread(
        residuals(window, [at])
    )
    window, at = window[is_usual], int(np.count_nonzero(is_usual[:at]))
    if min(at, len(window) - at) < SHORTEST_LEVEL:
        return 1
    # Ranks of a few points never prove much. Where the sides do not overlap, the cut has just one place to be.
    return max(by_size, order_p_value(window, at) * (1 if gap(window, at) > 0 else places))


def _locate(levels: Values, start: int, cut: int, end: int) -> int:
    """The cut between its neighbours that minimises a bounded loss around the two medians."""
    start, end = max(start, cut - FARTHEST_EVIDENCE), min(end, cut + FARTHEST_EVIDENCE)
    old, new = levels[start:cut], levels[cut:end]
    before, after = median(old), median(new)
    bound = max(abs(after - before) / 2, 1.5 * spread(np.concatenate([old - before, new - after])))
    losses = np.clip(levels[start:end] - (before + after) / 2, -bound, bound) * np.sign(after - before)
    return start + SHORTEST_LEVEL + int(np.cumsum(losses)[SHORTEST_LEVEL - 1 : -SHORTEST_LEVEL].argmin())
