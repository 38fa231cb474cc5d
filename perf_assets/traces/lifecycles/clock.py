"""Finds the time at which a cell closes."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from perf_assets.errors import BadInputError
from perf_assets.traces.codes import AFTER_TRACE
from perf_assets.traces.groups import CellRows
from perf_assets.traces.lifecycles.views import HOUR_US, Clock

TABLES = ("instance_events", "collection_events")
MOST_HOURS = 100_000


def read_clock(rows: CellRows) -> Clock:
    """Refuses a cell that spans over eleven years, since hourly tables would have a row for each hour of them."""
    groups = list(rows.map(_last_times, by=None, columns={table: ["time"] for table in TABLES}, doing="Last event"))
    last = {table: max((group[table] for group in groups if table in group), default=None) for table in TABLES}
    for table, time in last.items():
        if time and time > MOST_HOURS * HOUR_US:
            raise BadInputError(
                f"An event in {table} has the time {time}, which is past hour {MOST_HOURS:,}. "
                "Times must be microseconds on the trace's own clock, which starts at 0."
            )
    return Clock(rows.year, last["instance_events"])


def _last_times(tables: Mapping[str, pa.Table]) -> dict[str, int]:
    times = {name: rows["time"].filter(pc.less(rows["time"], AFTER_TRACE)) for name, rows in tables.items()}
    return {name: pc.max(time).as_py() for name, time in times.items() if len(time)}
