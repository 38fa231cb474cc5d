"""The rows of the view `attempts`."""

from collections.abc import Iterator, Mapping
from functools import partial

import pyarrow as pa

from perf_assets.traces.groups import CellRows
from perf_assets.traces.lifecycles.clock import read_clock
from perf_assets.traces.lifecycles.views import LIFECYCLE_COLUMNS, Clock, query_group


def attempt_tables(rows: CellRows, schema: pa.Schema) -> Iterator[pa.Table]:
    """One for each group of tasks."""
    derive = partial(_attempts, read_clock(rows), schema)
    return rows.map(derive, by="task", columns={"instance_events": LIFECYCLE_COLUMNS}, doing="Attempts")


def _attempts(clock: Clock, schema: pa.Schema, tables: Mapping[str, pa.Table]) -> pa.Table:
    query = {"attempts": f"SELECT {', '.join(schema.names)} FROM attempts"}
    return query_group(clock.macros(), tables, ["attempts"], query)["attempts"].cast(schema)
