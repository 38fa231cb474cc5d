"""Counts the observations of a group of machines into buckets."""

from collections import Counter
from collections.abc import Sequence
from typing import SupportsInt

import numpy as np

from perf_assets.traces.codes import OUTCOMES
from perf_assets.traces.counting.observations import RESOURCES, Measure, Observations
from perf_assets.traces.counting.rows import Group
from perf_assets.traces.counting.timelines import Integers
from perf_assets.traces.edges import BILLION, Edges, billionths

Tally = Counter[tuple[str, ...]]
"""By (measure, resource, bucket, outcome), and by the one-word name of each count of coverage. Tallies add up."""

_SLOTS = max(OUTCOMES.values()) + 2


def tally(edges: Edges, group: Group) -> Tally:
    observed = Observations(group)
    counts: Tally = Counter()
    coverage: dict[str, SupportsInt] = {
        "observations": len(observed.time),
        "at_time_zero": np.count_nonzero(observed.time == 0),
        "without_outcome": np.count_nonzero(observed.outcome == OUTCOMES["NONE"]),
        "without_capacity": np.count_nonzero(~observed.capacity.is_known),
        "incomplete_events": observed.incomplete_events,
    }
    for name, measure_edges in edges.items():
        measure: Measure = getattr(observed, name)()
        if measure.has_rows is not None:
            coverage["without_usage"] = np.count_nonzero(~measure.is_known)
            coverage["outside_usage"] = np.count_nonzero(~measure.is_known & measure.has_rows)
        counted = measure.is_known & observed.capacity.is_known if measure.out_of else measure.is_known
        for resource in RESOURCES:
            out_of = measure.out_of[resource][counted] if measure.out_of else None
            buckets = _buckets(measure.amounts[resource][counted], out_of, billionths(measure_edges))
            cells = np.bincount(
                buckets * _SLOTS + observed.outcome[counted] + 1, minlength=(len(measure_edges) + 1) * _SLOTS
            )
            for bucket, row in enumerate(cells.reshape(-1, _SLOTS).tolist()):
                counts.update(
                    {(name, resource, str(bucket), outcome): row[code + 1] for outcome, code in OUTCOMES.items()}
                )
    counts.update({(name,): int(count) for name, count in coverage.items()})
    return +counts


def _buckets(amounts: Integers, out_of: Integers | None, edges: Sequence[int]) -> Integers:
    """A value on an edge goes up."""
    if out_of is None:
        return np.searchsorted(edges, amounts, side="right")
    # amount / capacity >= edge / BILLION, cross-multiplied in Python's integers, which cannot overflow.
    capacities = np.unique(out_of)
    which = np.searchsorted(capacities, out_of)
    buckets = np.zeros(len(amounts), np.int64)
    for edge in edges:
        least = np.array([-(-edge * capacity // BILLION) for capacity in capacities.tolist()], np.int64)
        buckets += amounts >= least[which]
    return buckets
