"""The rows that take part in a figure, as integers: steps 1 and 6 of its definition say which."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from perf_assets.traces.codes import ALLOC_SET, Event, MachineEvent
from perf_assets.traces.kinds import EVENTS, MACHINES, USAGE

Columns: TypeAlias = dict[str, NDArray[Any]]
Group: TypeAlias = Mapping[str, Columns]
"""All the rows of some machines, by kind."""

UNUSED_FIELDS = ("alloc_instance_index", "priority", "scheduling_class")


def is_end(event_type: NDArray[Any]) -> NDArray[np.bool_]:
    return (event_type >= Event.EVICT.value) & (event_type <= Event.LOST.value)


def _events(rows: pa.Table) -> Columns:
    event_type = _values(rows, "type")
    ends = is_end(event_type)
    holds = (event_type == Event.SCHEDULE.value) | (event_type == Event.UPDATE_RUNNING.value)
    is_whole = _given(rows, "time", "collection_id", "instance_index") & (ends | _given(rows, "cpu", "memory"))
    return _kept(
        rows,
        ends | holds,
        ("collection_id", "instance_index", "time", "type"),
        is_whole=is_whole,
        is_task=_values(rows, "collection_type") != ALLOC_SET,
        is_top_level=_values(rows, "alloc_collection_id") == 0,
    )


def _usage(rows: pa.Table) -> Columns:
    fields = ("collection_id", "instance_index", "start_time", "end_time")
    is_top_level = _values(rows, "alloc_collection_id") == 0
    return _kept(rows, _given(rows, *fields, "cpu", "memory"), fields, is_top_level=is_top_level)


def _capacities(rows: pa.Table) -> Columns:
    is_stated = np.isin(_values(rows, "type"), [MachineEvent.ADD, MachineEvent.UPDATE]) & _given(rows, "time")
    is_positive = (_billionths(_values(rows, "cpu")) > 0) & (_billionths(_values(rows, "memory")) > 0)
    return _kept(rows, is_stated & is_positive & (_values(rows, "missing_data_reason") == 0), ("time",))


TAKING_PART: Mapping[str, Callable[[pa.Table], Columns]] = {
    EVENTS.name: _events,
    USAGE.name: _usage,
    MACHINES.name: _capacities,
}


def _kept(rows: pa.Table, wanted: NDArray[np.bool_], fields: tuple[str, ...], **flags: NDArray[np.bool_]) -> Columns:
    wanted = wanted & (_values(rows, "machine_id") > 0)
    kept = slice(None) if wanted.all() else np.flatnonzero(wanted)
    columns: Columns = {name: _values(rows, name) for name in ("machine_id", *fields, "cpu", "memory")} | flags
    columns = {name: values[kept] for name, values in columns.items()}
    return columns | {name: _billionths(columns[name]) for name in ("cpu", "memory")}


def _billionths(amounts: NDArray[np.float64]) -> NDArray[np.int64]:
    """Integers, so that sums and comparisons do not depend on the order of the rows."""
    return np.floor(amounts * 1e9 + 0.5).astype(np.int64)


def _values(rows: pa.Table, name: str) -> NDArray[Any]:
    """With 0 for null."""
    column = rows[name]
    return np.asarray((column.fill_null(0) if column.null_count else column).to_numpy())


def _given(rows: pa.Table, *names: str) -> NDArray[np.bool_]:
    given = np.ones(len(rows), bool)
    for name in names:
        if rows[name].null_count:
            given &= rows[name].is_valid().to_numpy()
    return given
