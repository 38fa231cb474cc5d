"""Figure 8's observations as rows, before they are put into buckets."""

import numpy as np
import pyarrow as pa

from perf_assets.traces.counting.observations import RESOURCES, Measure, Observations
from perf_assets.traces.edges import BILLION
from perf_assets.traces.kinds import EVENTS
from perf_assets.traces.parsed.columns import NULL, arrow_array
from perf_assets.traces.parsed.partitioning import Group
from perf_assets.traces.views import HOLD_FIELDS, MEASURES


def observation_rows(group: Group) -> pa.Table:
    observed = Observations(group)
    columns = {
        name: arrow_array(values.astype(EVENTS.integers[name]), values != NULL)
        for name in HOLD_FIELDS
        for values in [observed.field(name)]
    }
    columns["outcome_type"] = arrow_array(observed.outcome.astype(np.int8), observed.outcome > 0)
    columns["first_hold"] = arrow_array(observed.is_first_hold.view(np.int8)).cast(pa.bool_())
    for name in MEASURES:
        values = _fractions(getattr(observed, name)())
        columns |= {f"{name}_{resource}": array for resource, array in zip(RESOURCES, values, strict=True)}
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _fractions(measure: Measure) -> list[pa.Array]:
    if not measure.out_of:
        return [arrow_array(amounts / BILLION, measure.is_known) for amounts in measure.amounts]
    is_known = measure.is_known & measure.out_of.is_known
    capacities = np.ones_like(measure.amounts)
    capacities[:, is_known] = measure.out_of.stated[:, measure.out_of.which[is_known]]
    return [arrow_array(fractions, is_known) for fractions in measure.amounts / capacities]
