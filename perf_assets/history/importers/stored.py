"""The imported runs that an import may meet again, found by where they belong."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import datetime, timedelta

import pyarrow as pa
from duckdb import DuckDBPyConnection

from perf_assets.benchmarks.model import Metric, Run, fingerprint
from perf_assets.history.importers.labels import is_dated
from perf_assets.history.importers.result import DIRTY, Result

# pytest-benchmark stamps each file of a session as it writes it. The values of repetitions never agree by chance.
STAMPED_APART = timedelta(minutes=1)
NO_ENVIRONMENT = fingerprint({})

# The first release kept a CSV's branch among the parameters, and a hash for an environment that has a name.
_RUNS = """
    SELECT
        run_id, suite, revision, started_at, finished_at, error, source, source_hash,
        coalesce(branch, parameters ->> 'branch') AS branch,
        coalesce(environment ->> 'name', environment_id) AS environment_name,
        runs.publication_id, arrival, coalesce(imported_at, published_at) AS imported_at
    FROM benchmark_runs AS runs JOIN imported_runs USING (run_id)
    JOIN (SELECT DISTINCT publication_id, published_at FROM lineage) AS written
        ON written.publication_id = runs.publication_id
    WHERE suite IN (SELECT suite FROM given) OR run_id IN (SELECT run_id FROM given)
    ORDER BY arrival
"""
_FORGOTTEN = """
    SELECT run_id, suite, revision, started_at, finished_at, source, source_hash, environment_id AS environment_name
    FROM forgotten_runs ANTI JOIN benchmark_runs USING (run_id)
"""


@dataclass(eq=False)
class Known:
    """A run that is stored, was forgotten, or came earlier in this import."""

    run: Run
    """If it is stored, `reported` is empty until `load_metrics`."""
    publication_id: str | None = None
    arrival: int = 0
    imported_at: datetime | None = None
    is_forgotten: bool = False
    to_store: Result | None = None
    """What this import makes of it, if it is new or changes."""

    def __post_init__(self) -> None:
        self.stored_id = self.run.run_id


class KnownRuns:
    def __init__(self, connection: DuckDBPyConnection, results: list[Result], with_forgotten: bool) -> None:
        self._connection = connection
        self.by_id: dict[str, Known] = {}
        self._by_key: dict[tuple[object, ...], list[Known]] = defaultdict(list)
        given = {"run_id": [each.run.run_id for each in results], "suite": [each.run.suite for each in results]}
        connection.register("given", pa.table(given, pa.schema(dict.fromkeys(given, pa.string()))))
        for row in connection.sql(_RUNS).to_arrow_table().to_pylist():
            where = [row.pop(name) for name in ("publication_id", "arrival", "imported_at")]
            self.add(Known(Run(**row), *where))
        for row in connection.sql(_FORGOTTEN).to_arrow_table().to_pylist() if with_forgotten else ():
            self.add(Known(Run(**row), is_forgotten=True))

    def add(self, known: Known) -> None:
        run = known.run
        self.by_id[run.run_id] = known
        self._by_key[_revision_key(run), bool(run.started_at)].append(known)
        for key in _day_keys(run):
            self._by_key[key].append(known)

    def beside(self, run: Run, *, roughly: bool = False) -> list[Known]:
        """The runs of the same suite, environment, revision and time. What either does not say is not compared.

        `roughly` allows for labels that another export of a run may give less exactly, so the values must decide.
        """
        keys = [(_revision_key(run), False), *(_day_keys(run) if run.started_at else [(_revision_key(run), True)])]
        near = dict.fromkeys(known for key in keys for known in self._by_key.get(key, ()))
        return [known for known in near if _coincide(known.run, run, roughly)]

    def load_metrics(self, runs: Iterable[Run]) -> None:
        """Reads the metrics of the stored runs beside these, in one query."""
        wanted = list({known.stored_id for run in runs for known in self.beside(run, roughly=True)})
        if not wanted:
            return
        self._connection.register("wanted", pa.table({"run_id": wanted}))
        columns = ", ".join(f'"{field.name}"' for field in fields(Metric))
        found = self._connection.execute(
            f"SELECT run_id, {columns} FROM benchmark_metrics SEMI JOIN wanted USING (run_id)"
        )
        for run_id, *values in found.fetchall():
            self.by_id[run_id].run.reported.append(Metric(*values))


def _revision_key(run: Run) -> tuple[str, str]:
    return run.suite, run.revision.removesuffix(DIRTY)


def _day_keys(run: Run) -> Iterator[tuple[object, ...]]:
    if run.started_at:
        first, last = (int(time.timestamp() // 86400) for time in (run.started_at, run.finished_at or run.started_at))
        yield from ((run.suite, day) for day in range(first, last + 1))


def _coincide(known: Run, new: Run, roughly: bool) -> bool:
    # A table may gain or lose the column that names the machine.
    environments = {known.environment_id, new.environment_id}
    if len(environments) > 1 and not (roughly and NO_ENVIRONMENT in environments and known.source == new.source):
        return False
    if not known.started_at or not new.started_at:
        return True
    first_end = min(known.finished_at or known.started_at, new.finished_at or new.started_at)
    if (gap := max(known.started_at, new.started_at) - first_end) > timedelta():
        has_repetitions = any(metric.std for metric in new.reported)
        if not roughly or gap >= (STAMPED_APART if has_repetitions else _precision(first_end)):
            return False
    return _revision_key(known) == _revision_key(new) or is_dated(known) or is_dated(new)


def _precision(time: datetime) -> timedelta:
    """A spreadsheet saves a time as it shows it: without its seconds, or as a date."""
    if time.second or time.microsecond:
        return timedelta()
    return timedelta(minutes=1) if time.timestamp() % 86400 else timedelta(days=1)
