"""Views over the parsed rows of every cell, for analysts. The rows are too many to copy into the DuckDB file."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING

import duckdb

from perf_assets import settings
from perf_assets.store.duck import dictionaries, limit_resources
from perf_assets.text import sql_literal, sql_name
from perf_assets.traces.codes import AFTER_TRACE, ALLOC_SET, TIERS, Event, MachineEvent
from perf_assets.traces.disk import spill_folder
from perf_assets.traces.engine import LEAST_MEMORY_MB, LocalEngine
from perf_assets.traces.files import CellFolder, TraceFile
from perf_assets.traces.kinds import COLLECTIONS, EVENTS, FIGURE8_KINDS, KINDS, MACHINES, USAGE, Kind

if TYPE_CHECKING:
    import pyarrow as pa

    from perf_assets.traces.groups import CellRows

SQL_TYPES = {
    "int8": "TINYINT",
    "int32": "INTEGER",
    "int64": "BIGINT",
    "float64": "DOUBLE",
    "bool": "BOOLEAN",
    "string": "VARCHAR",
}
TRACE_OPENS_S = 600

_BANDS = (
    f"WHEN year = {year} AND priority >= {least} THEN '{tier}'"
    for year, tiers in TIERS.items()
    for tier, least in reversed(tiers.items())
)
TIER = f"CASE {' '.join(_BANDS)} END AS tier"

# Both columns are null throughout 2011, where a plain comparison would drop every row.
IS_ALLOC = f"coalesce(collection_type = {ALLOC_SET}, false) AS is_alloc"
IN_ALLOC = "coalesce(alloc_collection_id <> 0, false) AS in_alloc"


def _named(codes: type[Event] | type[MachineEvent], column: str = "type") -> str:
    return f"CASE {column} " + " ".join(f"WHEN {code.value} THEN '{code.name}'" for code in codes) + " END"


def _seconds(time: str) -> str:
    """Null for the two codes that stand for "before" and "after", which would wreck any difference or mean."""
    return f"CASE WHEN {time} NOT IN (0, {AFTER_TRACE}) THEN ({time} - {TRACE_OPENS_S * 10**6}) / 1e6 END"


_EVENT, _TIME_S = f"{_named(Event)} AS event", f"{_seconds('time')} AS time_s"
_DERIVED = {
    EVENTS.name: (_EVENT, TIER, _TIME_S, IS_ALLOC, IN_ALLOC),
    USAGE.name: (
        f"{_seconds('start_time')} AS start_s",
        "(end_time - start_time) / 1e6 AS duration_s",
        IS_ALLOC,
        IN_ALLOC,
    ),
    MACHINES.name: (f"{_named(MachineEvent)} AS event", _TIME_S),
    COLLECTIONS.name: (_EVENT, TIER, _TIME_S, IS_ALLOC),
}


def derived_sql(kind: str) -> str:
    """The column list of that table's view, over its fields and `year`."""
    return ", ".join(["*", *_DERIVED[kind]])


@dataclass(frozen=True)
class View:
    """Rows that Python hands to DuckDB for each cell, anew whenever a query scans them."""

    name: str
    fields: Mapping[str, str]
    """Each with its Arrow type."""
    kinds: Collection[str]
    """The tables that it is made from."""
    tables: Callable[["CellRows"], Iterator["pa.Table"]]
    select: str = "*"
    """The view's columns, over `cell`, `year` and the fields."""


def _parsed_rows(kind: Kind, rows: "CellRows") -> Iterator["pa.Table"]:
    return rows.map(lambda group: group[kind.name], by=None, columns={kind.name: list(kind.fields)}, doing=kind.name)


def _observations(rows: "CellRows") -> Iterator["pa.Table"]:
    from perf_assets.traces.counting.observations import fields_for
    from perf_assets.traces.counting.table import observation_rows

    columns = fields_for(MEASURES)
    return rows.map_matrices(observation_rows, by="machine", columns=columns, doing="Observations", placed_only=True)


def _attempts(rows: "CellRows") -> Iterator["pa.Table"]:
    import pyarrow as pa

    from perf_assets.traces.lifecycles.attempts import attempt_tables

    return attempt_tables(rows, pa.schema(ATTEMPT_FIELDS.items()))


ATTEMPT_FIELDS = (
    {"collection_id": "int64", "instance_index": "int32", "attempt": "int64", "machine_id": "int64"}
    | {"priority": "int32", "tier": "string", "scheduling_class": "int8", "cpu": "float64", "memory": "float64"}
    | {"in_alloc": "bool", "ready_time": "int64", "start_time": "int64", "end_time": "int64"}
    | {"before_trace": "bool", "duration_us": "int64", "outcome": "string"}
)
HOLD_FIELDS = tuple(name for name in EVENTS.integers if name not in ("collection_type", "alloc_instance_index"))
MEASURES = ("request", "reservation", "utilization", "machine_utilization")
VIEWS = (
    *(
        View(
            kind.name,
            {name: kind.integers.get(name, "float64") for name in kind.fields},
            [kind.name],
            partial(_parsed_rows, kind),
            derived_sql(kind.name),
        )
        for kind in KINDS.values()
    ),
    View("attempts", ATTEMPT_FIELDS, [EVENTS.name], _attempts, "*, duration_us / 1e6 AS duration_s"),
    View(
        "figure8_observations",
        {name: EVENTS.integers[name] for name in HOLD_FIELDS}
        | {"outcome_type": "int8", "first_hold": "bool"}
        | {f"{measure}_{resource}": "float64" for measure in MEASURES for resource in ("cpu", "memory")},
        FIGURE8_KINDS,
        _observations,
        f"* EXCLUDE outcome_type, coalesce({_named(Event, 'outcome_type')}, 'NONE') AS outcome, "
        f"time = 0 AS before_trace, {_EVENT}, {TIER}, {_TIME_S}, {IN_ALLOC}",
    ),
)


def create_views(
    connection: duckdb.DuckDBPyConnection, data: Path, query: str | None = None, cells: Collection[str] | None = None
) -> None:
    """Adds `VIEWS` to a connection of the store, over `cells` or over all, and holds it to the memory limit.

    A view opens its files when it is made. Given a `query`, those that it does not name get their columns only.
    """
    # A query does not create the data folder.
    limit_resources(connection, spill_folder(data) if data.exists() else settings.spill_folder() or Path(gettempdir()))
    for view in VIEWS:
        if query is None or view.name in query.lower():
            rows = " UNION ALL ".join([_columns_only(view, "false"), *_cells(connection, data, view, cells)])
        else:
            rows = _columns_only(view, f"error('Write {view.name} out in the query, so that its files are opened.')")
        connection.execute(f"CREATE OR REPLACE VIEW {view.name} AS SELECT {view.select} FROM ({rows})")


def error_message(error: Exception) -> str:
    """DuckDB's, or ours if a view could not be read, which Arrow hands on with its traceback."""
    ours = re.search(r"Unknown error: (.*?)\. Detail: Python exception", str(error))
    return ours[1] if ours else str(error)


def _cells(
    connection: duckdb.DuckDBPyConnection, data: Path, view: View, cells: Collection[str] | None
) -> Iterator[str]:
    """One SELECT for each cell, so that a filter on `cell` skips the others' files."""
    kinds = ", ".join(map(sql_literal, view.kinds))
    shards = f"SELECT cell, list(trace_files) AS files FROM trace_files WHERE status = 'read' AND kind IN ({kinds})"
    for number, row in enumerate(dictionaries(connection.execute(f"{shards} GROUP BY cell ORDER BY cell"))):
        if cells is None or row["cell"] in cells:
            from perf_assets.traces.groups import open_rows

            files = [TraceFile(**{n: v for n, v in file.items() if n != "publication_id"}) for file in row["files"]]
            # The query's own threads have the other cores, and most of the memory.
            engine = LocalEngine(LEAST_MEMORY_MB, cores=1)
            rows = open_rows(CellFolder(data.resolve(), row["cell"]), files, engine, alone=False)
            connection.register(name := f"~{view.name} {number}", _Stream(view, rows))
            yield f"SELECT {sql_literal(row['cell'])}, {rows.year}, * FROM {sql_name(name)}"


@dataclass(frozen=True)
class _Stream:
    """Arrow's stream protocol. DuckDB asks for a stream at each scan, so a view can be read any number of times."""

    view: View
    rows: "CellRows"

    @property
    def _schema(self) -> "pa.Schema":
        import pyarrow as pa

        return pa.schema(self.view.fields.items())

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        import pyarrow as pa

        batches = (batch for table in self.view.tables(self.rows) for batch in table.to_batches())
        return pa.RecordBatchReader.from_batches(self._schema, batches).__arrow_c_stream__()


def _columns_only(view: View, condition: str) -> str:
    columns = (f"NULL::{SQL_TYPES[arrow_type]} AS {name}" for name, arrow_type in view.fields.items())
    return f"SELECT '' AS cell, 0 AS year, {', '.join(columns)} WHERE {condition}"
