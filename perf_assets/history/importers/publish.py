"""Stores imported runs, each once: new ones are added, and corrected ones take the place of the old."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection

from perf_assets.benchmarks import tables as benchmarks
from perf_assets.benchmarks.model import fingerprint
from perf_assets.benchmarks.pipelines import tables as pipelines
from perf_assets.benchmarks.summaries import table_rows
from perf_assets.history.importers import files, pipelines_csv, plain_csv, spelling
from perf_assets.history.importers.gather import TEKTON, Gathered, Request, gather
from perf_assets.history.importers.result import Result
from perf_assets.history.importers.tables import IMPORTED_RUNS
from perf_assets.store import Provenance, Rows, Store, Table
from perf_assets.store.files import locked
from perf_assets.text import counted

TABLES = (*benchmarks.TABLES, *pipelines.TABLES, IMPORTED_RUNS)


@dataclass(frozen=True)
class Imported:
    added: list[Result]
    replaced: list[Result]
    unchanged: int
    passed_over: int
    problems: list[str]

    @property
    def summary(self) -> str:
        series: Counter[tuple[str, ...]] = Counter()
        for result in (*self.added, *self.replaced):
            setting = result.run.suite, *_setting(result)
            series.update((*setting, name) for name in result.names)
        runs = [result.run for result in (*self.added, *self.replaced)]
        new = f"Imported {counted(len(runs), 'run')}: {counted(series.total(), 'value')} in {len(series):,} series."
        notes = {
            "Failed runs among them": sum(bool(run.error) for run in runs),
            "Runs that replace an earlier version": len(self.replaced),
            "Runs already stored": self.unchanged,
            "Files without results, passed over": self.passed_over,
        }
        return " ".join([new if runs else "Nothing new.", *(f"{note}: {n:,}." for note, n in notes.items() if n)])


class _Stored(NamedTuple):
    run_id: str
    publication_id: str
    arrival: int


def import_results(store: Store, provenance: Provenance, request: Request) -> Imported:
    """Imports what can be read. The files that could not be are in `problems`."""
    with locked(store.root / "locks" / "import"), store.connect() as connection:
        known = _files_with_one_run(connection) if request.settled_only else set()
        gathered = gather(request, store.root, known, spelling.stored(connection))
        results = {result.run.run_id: result for result in gathered.results}
        connection.register("given", pa.table({"run_id": pa.array(list(results), pa.string())}))
        stored = connection.execute(
            "SELECT run_id, publication_id, arrival FROM imported_runs SEMI JOIN given USING (run_id)"
        )
        present = {row[0]: _Stored(*row) for row in stored.fetchall()}
        outdated = _corrected_rows(connection, gathered, present) | _completed_captures(connection, gathered, present)
        added = [result for run_id, result in results.items() if run_id not in present and run_id not in outdated]

        by_publication: dict[str, dict[str, _Stored]] = defaultdict(dict)
        for run_id, old in outdated.items():
            by_publication[old.publication_id][run_id] = old
        for publication_id, olds in by_publication.items():
            _replace(store, connection, provenance, publication_id, olds, results, gathered)
        if added:
            [(first,)] = connection.execute("SELECT coalesce(max(arrival), 0) + 1 FROM imported_runs").fetchall()
            partition = f"{first}-{fingerprint({'runs': [result.run.run_id for result in added]})}"
            source = replace(provenance, partition=partition, inputs=_inputs(added, gathered))
            store.publish(source, _rows(list(enumerate(added, start=first))))
    replaced = [results[run_id] for run_id in outdated]
    unchanged = len(known) + len(results) - len(added) - len(replaced)
    return Imported(added, replaced, unchanged, gathered.passed_over, gathered.problems)


def _files_with_one_run(connection: DuckDBPyConnection) -> set[tuple[str, str]]:
    """Files of the drop folder that need no second reading while their hash stands."""
    found = connection.execute(
        "SELECT source, source_hash FROM benchmark_runs JOIN imported_runs USING (run_id) "
        "WHERE list_contains(?, format) AND NOT starts_with(source, '/')",
        [[adapter.FORMAT for adapter in files.JSON_ADAPTERS]],
    )
    return set(found.fetchall())


def _corrected_rows(
    connection: DuckDBPyConnection, gathered: Gathered, present: dict[str, _Stored]
) -> dict[str, _Stored]:
    """The stored runs that edited rows replace, by the new run's id.

    People edit a table of several revisions and add rows to a table of one, and the pipelines script appends to its
    file while it runs. Any other file that changes was written by a new run.
    """
    revisions = Counter(source for source, _ in {(each.run.source, each.run.revision) for each in gathered.results})
    edited: dict[tuple[Any, ...], list[Result]] = defaultdict(list)
    for result in gathered.results:
        run = result.run
        may_change = result.format == plain_csv.FORMAT or (result.format == pipelines_csv.FORMAT and run.started_at)
        if may_change and run.run_id not in present:
            edited[run.source, run.suite, run.revision, *_setting(result)].append(result)
    if not edited:
        return {}
    earlier = connection.execute(
        "SELECT run_id, runs.publication_id, arrival, epoch(started_at), "
        "(SELECT list((name, value)) FROM benchmark_metrics AS metrics WHERE metrics.run_id = runs.run_id), "
        "source, suite, revision, environment_id, parameters_id "
        "FROM benchmark_runs AS runs JOIN imported_runs USING (run_id) ANTI JOIN given USING (run_id) "
        "WHERE source IN (SELECT unnest(?)) AND revision IN (SELECT unnest(?)) ORDER BY arrival",
        [list({key[0] for key in edited}), list({key[2] for key in edited})],
    )
    outdated = {}
    for run_id, publication_id, arrival, started_s, metrics, *key in earlier.fetchall():
        for result in (candidates := edited[tuple(key)]):
            if _supersedes(result, started_s, dict(metrics or ()), revisions[result.run.source]):
                outdated[result.run.run_id] = _Stored(run_id, publication_id, arrival)
                candidates.remove(result)
                break
    return outdated


def _supersedes(result: Result, started_s: float | None, stored: dict[str, float], revisions_in_file: int) -> bool:
    """Whether `result` is a later version of the run that started then and has the `stored` values."""
    run = result.run
    if started_s and run.started_at and abs(run.started_at.timestamp() - started_s) >= 1e-3:
        return False
    if result.format == plain_csv.FORMAT and revisions_in_file == 1:
        return bool(stored) and stored.items() < {(metric.name, metric.value) for metric in run.reported}
    return not stored or not result.names or not stored.keys().isdisjoint(result.names)


def _completed_captures(
    connection: DuckDBPyConnection, gathered: Gathered, present: dict[str, _Stored]
) -> dict[str, _Stored]:
    """Stored Tekton runs that have ended since, or whose tasks have come."""
    again = [result for result in gathered.results if result.format == TEKTON and result.run.run_id in present]
    if not again:
        return {}
    stored = connection.execute("SELECT run_id, status, task_time_s FROM pipeline_runs SEMI JOIN given USING (run_id)")
    progress = {run_id: (status != "running", tasks is not None) for run_id, status, tasks in stored.fetchall()}
    return {
        result.run.run_id: present[result.run.run_id]
        for result in again
        for row in result.rows[pipelines.PIPELINE_RUNS]
        if (row["status"] != "running", "task_time_s" in row) > progress[result.run.run_id]
    }


def _replace(
    store: Store,
    connection: DuckDBPyConnection,
    provenance: Provenance,
    publication_id: str,
    outdated: dict[str, _Stored],
    results: dict[str, Result],
    gathered: Gathered,
) -> None:
    """Publishes an earlier import again with some runs exchanged, so that no crash leaves both or neither."""
    new = _rows([(old.arrival, results[run_id]) for run_id, old in outdated.items()])
    tables: dict[Table, Rows] = {}
    for table in TABLES:
        kept = connection.sql(
            f"FROM {table.name} WHERE publication_id = ? AND run_id NOT IN (SELECT unnest(?))",
            params=[publication_id, [old.run_id for old in outdated.values()]],
        )
        tables[table] = pa.concat_tables([table.conform(kept.to_arrow_table()), table.conform(new.get(table, []))])
    lineage = connection.execute(
        "SELECT DISTINCT partition, input, input_version FROM lineage WHERE publication_id = ?", [publication_id]
    ).fetchall()
    inputs = {name: version for _, name, version in lineage} | _inputs([results[each] for each in outdated], gathered)
    store.publish(replace(provenance, partition=lineage[0][0], inputs=inputs), tables)


def _setting(result: Result) -> tuple[str, str]:
    return fingerprint(result.run.environment), fingerprint(result.run.parameters)


def _inputs(results: list[Result], gathered: Gathered) -> dict[str, str]:
    inputs: dict[str, str] = {}
    for run in (result.run for result in results):
        inputs |= gathered.inputs.get(run.run_id) or {str(run.source): str(run.source_hash)}
    return inputs


def _rows(arrivals: list[tuple[int, Result]]) -> dict[Table, Rows]:
    now = datetime.now(UTC)
    others: dict[Table, list[dict[str, Any]]] = defaultdict(list)
    for arrival, result in arrivals:
        order = {"format": result.format, "committed_at": result.committed_at, "arrival": arrival, "imported_at": now}
        for table, rows in (result.rows | {IMPORTED_RUNS: [order]}).items():
            others[table] += (row | {"run_id": result.run.run_id} for row in rows)
    return table_rows([result.run for _, result in arrivals]) | others
