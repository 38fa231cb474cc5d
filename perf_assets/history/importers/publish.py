"""Stores imported runs, each once. An import adds runs and values, and changes a stored value only if told to."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from perf_assets.benchmarks import tables as benchmarks
from perf_assets.benchmarks.model import fingerprint
from perf_assets.benchmarks.pipelines.tables import PIPELINE_RUNS, PIPELINE_TASKS
from perf_assets.benchmarks.summaries import table_rows
from perf_assets.errors import BadInputError
from perf_assets.history.importers.gather import Gathered, Request, gather
from perf_assets.history.importers.merging import Outcome, merge_file
from perf_assets.history.importers.result import Result
from perf_assets.history.importers.rewriting import LOCK, without_rows
from perf_assets.history.importers.stored import Known, KnownRuns
from perf_assets.history.importers.tables import IMPORTED_RUNS
from perf_assets.store import Provenance, Rows, Store, Table
from perf_assets.store.files import locked
from perf_assets.text import counted

TABLES = (*benchmarks.TABLES, IMPORTED_RUNS, PIPELINE_RUNS, PIPELINE_TASKS)
NOTES: dict[Outcome, str] = {
    "extended": "Runs that add to an earlier one",
    "replaced": "Runs that replace an earlier version",
    "unchanged": "Runs already stored",
    "forgotten": "Forgotten runs, left out",
}


@dataclass(frozen=True)
class Imported:
    added: list[Result]
    changed: list[Result]
    """Stored runs that were extended or replaced."""
    outcomes: Counter[Outcome]
    passed_over: int
    problems: list[str]

    @property
    def tables(self) -> list[Table]:
        """Those that were written."""
        of_each = ((*benchmarks.TABLES, IMPORTED_RUNS, *result.rows) for result in (*self.added, *self.changed))
        return list(dict.fromkeys(chain.from_iterable(of_each)))

    @property
    def summary(self) -> str:
        names: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for result in self.added:
            names[result.run.suite, result.run.environment_id, result.run.parameters_id].update(result.names)
        values, series = sum(len(result.names) for result in self.added), sum(map(len, names.values()))
        new = f"Imported {counted(len(self.added), 'run')}: {counted(values, 'value')} in {series:,} series."
        notes = {
            "Failed runs among them": sum(result.run.status == "failed" for result in self.added),
            "Runs with cases that failed": sum(bool(each.run.skipped and not each.run.error) for each in self.added),
            **{note: self.outcomes[outcome] for outcome, note in NOTES.items()},
            "Files without results, passed over": self.passed_over,
        }
        headline = new if self.added else "No new run." if self.changed else "Nothing new."
        return " ".join([headline, *(f"{note}: {count:,}." for note, count in notes.items() if count)])


def import_results(store: Store, provenance: Provenance, request: Request) -> Imported:
    """Imports what can be read. The files that could not be are in `problems`."""
    with locked(store.layout.lock(LOCK)), store.connect() as connection:
        gathered = gather(request, store.root, _files_read(connection, provenance.asset) if request.unattended else ())
        known = KnownRuns(connection, gathered.results, with_forgotten=request.unattended)
        outcomes = _merge(connection, gathered, known, request)
        to_store = [each for each in dict.fromkeys(known.by_id.values()) if each.to_store]
        new = [each for each in to_store if not each.publication_id]
        changed = [each for each in to_store if each.publication_id]
        _give_branch(new, request.ci_branch)
        now = datetime.now(UTC)
        for publication_id in {str(each.publication_id) for each in changed}:
            of_publication = [each for each in changed if each.publication_id == publication_id]
            _store_changes(store, connection, publication_id, of_publication, gathered, now)
        if new:
            [(first,)] = connection.execute("SELECT coalesce(max(arrival), 0) + 1 FROM imported_runs").fetchall()
            for arrival, each in enumerate(new, start=first):
                each.arrival = arrival
            partition = f"{first}-{fingerprint({'runs': [each.run.run_id for each in new], 'at': now})}"
            store.publish(replace(provenance, partition=partition, inputs=_inputs(new, gathered)), _rows(new, now))
    return Imported(_results(new), _results(changed), outcomes, gathered.passed_over, gathered.problems)


def _results(runs: list[Known]) -> list[Result]:
    return [each.to_store for each in runs if each.to_store]


def _files_read(connection: DuckDBPyConnection, asset: str) -> set[tuple[str, str]]:
    """The name and hash of each file in the data folder that was imported."""
    found = connection.execute(
        "SELECT input, input_version FROM lineage WHERE asset = ? UNION SELECT source, source_hash FROM forgotten_runs",
        [asset],
    )
    return set(found.fetchall())


def _merge(connection: DuckDBPyConnection, gathered: Gathered, known: KnownRuns, request: Request) -> Counter[Outcome]:
    outcomes: Counter[Outcome] = Counter()
    known.load_metrics(result.run for result in gathered.results if result.run.run_id not in known.by_id)
    progress = _stored_progress(connection) if any(result.rows for result in gathered.results) else {}
    for result in gathered.captures:
        earlier = known.by_id.get(result.run.run_id)
        outcomes[_keep_furthest(result, earlier, known, progress, request.replace)] += 1
    for results in gathered.by_file:
        first = results[0]
        # The pipelines script appends to its file while it runs.
        if first.rows and first.run.started_at:
            earlier = next(iter(known.beside(first.run)), None)
            outcomes[_keep_furthest(first, earlier, known, progress, request.replace)] += 1
            continue
        try:
            outcomes += merge_file(results, known, request)
        except BadInputError as error:
            gathered.problems.append(f"{first.run.source}: {error}")
    return outcomes


def _progress(rows: list[dict[str, Any]]) -> tuple[int, int]:
    """How many rows of `pipeline_runs` have ended, and how many cells are filled."""
    filled = [name for row in rows for name, cell in row.items() if cell is not None and not name.endswith("_id")]
    return sum(row["status"] != "running" for row in rows), len(filled)


def _stored_progress(connection: DuckDBPyConnection) -> dict[str, tuple[int, int]]:
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in connection.sql("FROM pipeline_runs SEMI JOIN imported_runs USING (run_id)").to_arrow_table().to_pylist():
        rows[row["run_id"]].append(row)
    return {run_id: _progress(of_run) for run_id, of_run in rows.items()}


def _keep_furthest(
    result: Result, earlier: Known | None, known: KnownRuns, progress: dict[str, tuple[int, int]], overwrite: bool
) -> Outcome:
    """Of two captures of the same pipeline runs, keeps the one that got further."""
    reached = _progress(result.rows[PIPELINE_RUNS])
    if not earlier:
        known.add(Known(result.run, to_store=result))
    elif earlier.is_forgotten:
        return "forgotten"
    elif overwrite or reached > progress.get(earlier.run.run_id, (0, 0)):
        result.run.run_id, result.run.branch = earlier.run.run_id, result.run.branch or earlier.run.branch
        earlier.run, earlier.to_store, earlier.imported_at = result.run, result, None
    else:
        return "unchanged"
    progress[result.run.run_id] = reached
    return "replaced" if earlier else "added"


def _give_branch(new: list[Known], ci_branch: str | None) -> None:
    """A CI job tests one revision. A suite that brings several is a history, and not that job's work."""
    revisions: dict[str, set[str]] = defaultdict(set)
    for result in _results(new):
        if result.names_revision and not result.run.branch:
            revisions[result.run.suite].add(result.run.revision)
    for run in (each.run for each in new):
        if not run.branch and len(revisions[run.suite]) <= 1:
            run.branch = ci_branch


def _store_changes(
    store: Store,
    connection: DuckDBPyConnection,
    publication_id: str,
    changed: list[Known],
    gathered: Gathered,
    now: datetime,
) -> None:
    """Exchanges the rows of these runs, but for the samples of metrics that the new file lacks."""
    sampled = [json.dumps([samples.name for samples in each.run.measurements]) for each in changed]
    ids = {"run_id": [each.stored_id for each in changed], "new_id": [each.run.run_id for each in changed]}
    connection.register("changed", pa.table(ids | {"sampled": sampled}))
    kept = connection.sql(
        "SELECT samples.* REPLACE (new_id AS run_id) FROM benchmark_samples AS samples JOIN changed USING (run_id) "
        "WHERE name NOT IN sampled::JSON::VARCHAR[]"
    ).to_arrow_table()
    dropped = {table.name: "run_id IN (SELECT run_id FROM changed)" for table in TABLES}
    origin, tables = without_rows(connection, TABLES, publication_id, dropped)
    for table, rows in (*_rows(changed, now).items(), (benchmarks.BENCHMARK_SAMPLES, kept)):
        tables[table] = pa.concat_tables([table.conform(tables.get(table, [])), table.conform(rows)])
    store.publish(replace(origin, inputs={**origin.inputs, **_inputs(changed, gathered)}), tables)


def _inputs(runs: list[Known], gathered: Gathered) -> dict[str, str]:
    inputs: dict[str, str] = {}
    for run in (each.run for each in runs):
        inputs |= gathered.inputs.get(run.run_id) or {str(run.source): str(run.source_hash)}
    return inputs


def _rows(runs: list[Known], now: datetime) -> dict[Table, Rows]:
    others: dict[Table, list[dict[str, Any]]] = defaultdict(list)
    for each, result in zip(runs, _results(runs), strict=True):
        order = {"committed_at": result.committed_at, "arrival": each.arrival, "imported_at": each.imported_at or now}
        for table, rows in (result.rows | {IMPORTED_RUNS: [{"format": result.format, **order}]}).items():
            others[table] += (row | {"run_id": each.run.run_id} for row in rows)
    return table_rows([each.run for each in runs]) | others
