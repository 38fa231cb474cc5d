"""Deletes runs, measured here or imported, from every table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from unicodedata import normalize

import pyarrow as pa
from duckdb import DuckDBPyConnection

from perf_assets.benchmarks.tables import BENCHMARK_RUNS
from perf_assets.errors import BadInputError
from perf_assets.history.importers.rewriting import LOCK, without_rows
from perf_assets.history.importers.tables import FORGOTTEN_RUNS
from perf_assets.history.tables import TABLES as HISTORY_TABLES
from perf_assets.history.timelines import named_revisions
from perf_assets.store import Provenance, Store, Table
from perf_assets.store.files import locked
from perf_assets.text import counted, sql_literal

_LIST_THEM = 'To list them: perf-assets sql "SELECT run_id, suite, revision, source FROM benchmark_runs"'


@dataclass(frozen=True)
class Selection:
    """The runs that meet all that is given. A suite alone means the suite, with what was decided about it."""

    run_ids: Sequence[str] = ()
    suite: str | None = None
    revision: str | None = None

    @property
    def is_whole_suite(self) -> bool:
        return bool(self.suite) and not self.run_ids and not self.revision


def find_runs(store: Store, selection: Selection) -> list[dict[str, Any]]:
    """The id, suite and revision of each selected run. Raises if an id is unknown, or nothing is selected."""
    if not (selection.run_ids or selection.suite or selection.revision):
        raise BadInputError("Say what to forget: a run's id, a revision or a suite (`run_ids`, `revision`, `suite`).")
    runs = store.query("SELECT run_id, suite, revision FROM benchmark_runs ORDER BY suite, started_at, run_id")
    if selection.suite:
        suites = sorted({run["suite"] for run in runs})
        if not (runs := [run for run in runs if normalize("NFC", run["suite"]) == normalize("NFC", selection.suite)]):
            choices = ", ".join(suites) or "none yet"
            raise BadInputError(f"No run has the suite {selection.suite!r}. The suites are: {choices}.")
    if selection.revision:
        revisions = named_revisions((run["revision"] for run in runs), selection.revision)
        runs = [run for run in runs if run["revision"] in revisions]
    by_id = {run["run_id"]: run for run in runs}
    if unknown := [run_id for run_id in selection.run_ids if run_id not in by_id]:
        raise BadInputError(f"There is no run {unknown[0]!r}, so nothing was deleted. {_LIST_THEM}")
    return [by_id[run_id] for run_id in dict.fromkeys(selection.run_ids)] or runs


def describe_runs(runs: list[dict[str, Any]]) -> str:
    """Such as "3 runs of serve at 2.55.0"."""

    def listed(column: str) -> str:
        names = list(dict.fromkeys(run[column] for run in runs))
        return ", ".join(names) if len(names) <= 3 else counted(len(names), column)

    return f"{counted(len(runs), 'run')} of {listed('suite')} at {listed('revision')}"


def forget(
    store: Store, provenance: Provenance, selection: Selection, tables: Sequence[Table]
) -> tuple[list[dict[str, Any]], list[Table]]:
    """Deletes from `tables`, which is the catalog. Returns the runs that were deleted, and the tables that changed."""
    with locked(store.layout.lock(LOCK)):
        runs = find_runs(store, selection)
        dropped = _conditions(tables, runs, selection.is_whole_suite)
        with store.connect() as connection:
            connection.register("selected", pa.table({"run_id": [run["run_id"] for run in runs]}))
            holders = {name: _publications(connection, name, condition) for name, condition in dropped.items()}
            # The runs go last, so that the same command can finish what a crash left.
            affected = sorted(set().union(*holders.values()), key=holders[BENCHMARK_RUNS.name].__contains__)
            remains = [without_rows(connection, tables, each, dropped) for each in affected]
            # First, so that after a crash the sensor brings nothing back.
            changed = [FORGOTTEN_RUNS] if _remember(store, connection, provenance) else []
        for origin, kept in remains:
            if any(map(len, kept.values())):
                store.publish(origin, kept)
            else:
                store.remove(origin.asset, origin.partition)
    return runs, changed + [table for table in tables if holders.get(table.name)]


def _conditions(tables: Sequence[Table], runs: list[dict[str, Any]], is_whole_suite: bool) -> dict[str, str]:
    """For each table, the rows to delete. What was decided at a run holds for later runs, so it goes with the suite."""
    suites = ", ".join({sql_literal(run["suite"]) for run in runs})
    conditions = {}
    for table in tables:
        columns = {column.name for column in table.columns}
        if is_whole_suite and "suite" in columns:
            conditions[table.name] = f"suite IN ({suites})"
        elif "run_id" in columns and table not in HISTORY_TABLES:
            conditions[table.name] = "run_id IN (FROM selected)"
    del conditions[FORGOTTEN_RUNS.name]
    return conditions


def _publications(connection: DuckDBPyConnection, table_name: str, condition: str) -> set[str]:
    found = connection.sql(f"SELECT DISTINCT publication_id FROM {table_name} WHERE {condition}")
    return {publication_id for (publication_id,) in found.fetchall()}


def _remember(store: Store, connection: DuckDBPyConnection, provenance: Provenance) -> bool:
    now = datetime.now(UTC)
    rows = connection.sql(
        "SELECT run_id, suite, revision, started_at, finished_at, source, source_hash, ? AS forgotten_at, "
        "coalesce(environment ->> 'name', environment_id) AS environment_id "
        "FROM benchmark_runs SEMI JOIN selected USING (run_id) SEMI JOIN imported_runs USING (run_id)",
        params=[now],
    ).to_arrow_table()
    if len(rows):
        store.publish(replace(provenance, partition=now.isoformat()), {FORGOTTEN_RUNS: rows})
    return bool(len(rows))
