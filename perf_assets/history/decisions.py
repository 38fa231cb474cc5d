"""What people decide about a history: which shifts are acceptable, and which way is better."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from perf_assets.benchmarks.model import Better
from perf_assets.errors import BadInputError
from perf_assets.history.changes import identify
from perf_assets.history.compare import full_revision
from perf_assets.history.gate import judge
from perf_assets.history.series import load_timelines, matching
from perf_assets.history.state import History
from perf_assets.history.tables import ACCEPTED_SHIFTS, METRIC_DIRECTIONS
from perf_assets.store import Provenance, Store, Table
from perf_assets.store.files import locked

Rows = list[dict[str, Any]]


def accept(store: Store, revision: str, reason: str, suites: Sequence[str] = (), metric: str = "*") -> Rows:
    """Accepts what got worse or moved at `revision`, and what fails the gate there. Returns the new rows."""
    if not reason.strip():
        raise BadInputError("The reason is empty. Say why the shift is acceptable: those who come later will ask.")
    with store.connect() as connection:
        history = History.load(connection, suites)
    revision = full_revision([run for runs in history.timelines.values() for run in runs], revision)
    shifts = [
        identify(series, point)
        for series in history.series
        for row in history.changes.get(series.series_id, ())
        if row["revision"] == revision and row["verdict"] != "improvement"
        if (point := series.point_of(row["run_id"])) is not None
    ]
    # Suite by suite, since the fewer metrics a check tests, the smaller the regressions that it finds.
    for suite in history.timelines:
        shifts += (
            identify(finding.series, finding.since)
            for finding in judge(history.only(suite)).findings("regression")
            if revision in (finding.series.run(finding.since).revision, finding.series.run(-1).revision)
        )
    names = matching((shift["name"] for shift in shifts), metric)
    if not names:
        which = "Nothing" if metric == "*" else f"No metric like {metric!r}"
        raise BadInputError(f"{which} got worse at {revision!r}. `perf-assets check` and `changes` list what did.")
    decided = {"reason": reason.strip(), "accepted_at": datetime.now(UTC)}
    rows = [shift | decided for shift in shifts if shift["name"] in names]
    return _amend(store, ACCEPTED_SHIFTS, ("series_id", "run_id"), rows)


def withdraw(store: Store, revision: str, suites: Sequence[str] = (), metric: str = "*") -> Rows:
    """Undoes `accept`. Returns the rows that are gone."""
    with store.connect() as connection:
        timelines = load_timelines(connection, suites)
    revision = full_revision([run for runs in timelines.values() for run in runs], revision)
    accepted = store.query("FROM accepted_shifts ORDER BY accepted_at DESC")
    rows = [row for row in accepted if row["revision"] == revision]
    names = matching((row["name"] for row in rows), metric)
    if not (rows := [row for row in rows if row["name"] in names and row["suite"] in timelines]):
        latest = ", ".join(f"{row['name']} at {row['revision']}" for row in accepted[:8]) or "none"
        raise BadInputError(f"No such shift was accepted at {revision!r}. The latest acceptances: {latest}.")
    return _amend(store, ACCEPTED_SHIFTS, ("series_id", "run_id"), rows, remove=True)


def set_direction(store: Store, metric: str, better: Better | None, suites: Sequence[str] = ()) -> Rows:
    """Sets the direction of the stored metrics that `metric` matches, for their later runs too."""
    stored = store.query("SELECT DISTINCT suite, name FROM benchmark_metrics ORDER BY ALL")
    stored = [row for row in stored if not suites or row["suite"] in suites]
    if not (names := matching((row["name"] for row in stored), metric)):
        where = f" in {', '.join(suites)}" if suites else ""
        some = ", ".join(f"{row['name']} ({row['suite']})" for row in stored[:8]) or "none yet"
        raise BadInputError(f"There is no metric like {metric!r}{where}. Some are: {some}.")
    rows = [row | {"better": better, "set_at": datetime.now(UTC)} for row in stored if row["name"] in names]
    return _amend(store, METRIC_DIRECTIONS, ("suite", "name"), rows)


def _amend(store: Store, table: Table, key: tuple[str, str], rows: Rows, *, remove: bool = False) -> Rows:
    def by_key(rows: Rows) -> dict[tuple[str, str], dict[str, Any]]:
        return {(row[key[0]], row[key[1]]): row for row in rows}

    given = by_key(rows)
    with locked(store.root / "locks" / table.name):
        kept = [row for name, row in by_key(store.query(f"FROM {table.name}")).items() if name not in given]
        store.publish(Provenance(table.name), {table: kept if remove else [*kept, *given.values()]})
    return list(given.values())
