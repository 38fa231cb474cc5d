"""Counts the observations of a group of machines into buckets."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, SupportsInt

import numpy as np

from perf_assets.traces.codes import OUTCOMES, TIERS
from perf_assets.traces.compiled import Integers, compiled
from perf_assets.traces.counting.observations import RESOURCES, Measure, Observations
from perf_assets.traces.edges import BILLION, Edges, billionths
from perf_assets.traces.parsed.partitioning import Group

# The axes of a measure's counts, after resource and bucket: outcome, tier, before the trace, first hold.
_SLICES = (len(OUTCOMES), 1 + max(map(len, TIERS.values())), 2, 2)
_OUTCOME_POSITIONS = np.zeros(max(OUTCOMES.values()) + 2, np.int64)
_OUTCOME_POSITIONS[list(OUTCOMES.values())] = range(len(OUTCOMES))


class Slice(NamedTuple):
    measure: str
    resource: str
    bucket: int
    outcome: str
    tier: str | None
    before_trace: bool
    first_hold: bool


@dataclass(frozen=True)
class Tally:
    counts: dict[str, Integers] = field(default_factory=dict)
    """For each measure, by resource, bucket and slice."""
    coverage: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Tally") -> "Tally":
        counts = {measure: counts + self.counts.get(measure, 0) for measure, counts in other.counts.items()}
        return Tally(self.counts | counts, self.coverage + other.coverage)

    def slices(self, year: int) -> Counter[Slice]:
        """The counts that are not zero."""
        outcomes, tiers = list(OUTCOMES), [None, *TIERS[year]]
        slices: Counter[Slice] = Counter()
        for measure, flat in self.counts.items():
            counts = flat.reshape(len(RESOURCES), -1, *_SLICES)
            for position in np.argwhere(counts).tolist():
                resource, bucket, outcome, tier, before_trace, first_hold = position
                names = (outcomes[outcome], tiers[tier], bool(before_trace), bool(first_hold))
                slices[Slice(measure, RESOURCES[resource], bucket, *names)] = int(counts[tuple(position)])
        return slices


def tally(edges: Edges, year: int, group: Group) -> Tally:
    observed = Observations(group)
    before_trace = observed.time == 0
    coverage: dict[str, SupportsInt] = {
        "observations": len(observed.time),
        "at_time_zero": np.count_nonzero(before_trace),
        "without_outcome": np.count_nonzero(observed.outcome == OUTCOMES["NONE"]),
        "without_capacity": np.count_nonzero(~observed.capacity.is_known),
        "incomplete_events": observed.incomplete_events,
    }
    priority = observed.field("priority")
    tier = sum(priority >= least for least in TIERS[year].values())
    axes = (_OUTCOME_POSITIONS[observed.outcome], tier, before_trace, observed.is_first_hold)
    slices = np.ravel_multi_index(axes, _SLICES)
    counts = {}
    for name, measure_edges in edges.items():
        measure: Measure = getattr(observed, name)()
        if measure.has_rows is not None:
            coverage["without_usage"] = np.count_nonzero(~measure.is_known)
            coverage["outside_usage"] = np.count_nonzero(~measure.is_known & measure.has_rows)
        counts[name] = _histograms(measure, billionths(measure_edges), slices)
    return Tally(counts, Counter({name: int(count) for name, count in coverage.items()}))


def _histograms(measure: Measure, edges: Sequence[int], slices: Integers) -> Integers:
    counts = np.zeros((len(RESOURCES), len(edges) + 1, np.prod(_SLICES)), np.int64)
    for resource, amounts in enumerate(measure.amounts):
        if measure.out_of:
            capacities, position = np.unique(measure.out_of.stated[resource], return_inverse=True)
            scale = np.append(position, -1)[measure.out_of.which]
        else:
            capacities, scale = np.array([BILLION]), np.zeros_like(amounts)
        # amount / capacity >= edge / BILLION, cross-multiplied in Python's integers, which cannot overflow.
        least = [-(-edge * capacity // BILLION) for capacity in capacities.tolist() for edge in edges]
        thresholds = np.array(least, np.int64).reshape(-1, len(edges))
        _count(amounts, np.where(measure.is_known, scale, -1), thresholds, slices, counts[resource])
    return counts


@compiled
def _count(amounts: Integers, scale: Integers, thresholds: Integers, slices: Integers, counts: Integers) -> None:
    """An amount goes up a bucket for each of its scale's thresholds that it reaches. Without a scale it is unknown."""
    for row in range(len(amounts)):
        if scale[row] >= 0:
            bucket = 0
            for edge in range(thresholds.shape[1]):
                bucket += amounts[row] >= thresholds[scale[row], edge]
            counts[bucket, slices[row]] += 1
