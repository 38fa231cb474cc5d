"""What people decide about a history: which shifts are acceptable, and which way is better."""

from collections.abc import Sequence
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any

from perf_assets.benchmarks.model import Better
from perf_assets.errors import BadInputError
from perf_assets.history.changes import identify
from perf_assets.history.policy import Policy
from perf_assets.history.review import review
from perf_assets.history.selection import runs_to_judge
from perf_assets.history.series import matching
from perf_assets.history.state import ACCEPTANCES
from perf_assets.history.tables import ACCEPTED_SHIFTS, METRIC_DIRECTIONS
from perf_assets.history.timelines import load_timelines
from perf_assets.store import Provenance, Published, Store, Table
from perf_assets.store.files import locked
from perf_assets.text import as_stored

Rows = list[dict[str, Any]]


def acceptances(
    store: Store,
    revision: str,
    reason: str,
    suites: Sequence[str] = (),
    metric: str = "*",
    base: str | None = None,
    policy: Policy | None = None,
) -> Rows:
    """New rows of `accepted_shifts`: what fails `check REVISION`, and what stands since that revision.

    What was accepted for it before is taken again, so that a repeated command succeeds and can correct the reason.
    """
    if not reason.strip():
        raise BadInputError("The reason is empty. Say why the shift is acceptable: those who come later will ask.")
    gate = review(store, revision, base, suites, policy)
    revisions = {suite.run.suite: suite.run.revision for suite in gate.suites}
    findings = gate.findings("regression") + gate.findings("unconfirmed")
    shifts = [identify(finding.series, finding.since) for finding in findings if finding.since is not None]
    standing = [row for row in gate.standing if row["revision"] == revisions[row["suite"]]]
    earlier = [row for row in _accepted(store) if row["accepted_for"] == revisions.get(row["suite"])]
    columns = ("suite", "name", "series_id", "revision", "run_id")
    shifts += ({column: row[column] for column in columns} for row in standing + earlier)
    if not (names := matching((shift["name"] for shift in shifts), metric)):
        which = "Nothing" if metric == "*" else f"No metric like {metric!r}"
        raise BadInputError(f"{which} got worse at {revision!r}. `perf-assets check` and `changes` list what did.")
    decided = {"reason": reason.strip(), "accepted_at": datetime.now(UTC)}
    return [shift | decided | {"accepted_for": revisions[shift["suite"]]} for shift in shifts if shift["name"] in names]


def withdrawals(store: Store, revision: str, suites: Sequence[str] = (), metric: str = "*") -> Rows:
    """The rows of `accepted_shifts` that `accept REVISION` added."""
    with store.connect() as connection:
        revisions = {
            suite: run.revision for suite, run in runs_to_judge(load_timelines(connection, suites), revision).items()
        }
    accepted = _accepted(store)
    rows = [row for row in accepted if row["accepted_for"] == revisions.get(row["suite"])]
    if not (names := matching((row["name"] for row in rows), metric)):
        latest = ", ".join(f"{row['name']} at {row['accepted_for']}" for row in accepted[:8]) or "none"
        raise BadInputError(f"No such shift was accepted at {revision!r}. The latest acceptances: {latest}.")
    return [row for row in rows if row["name"] in names]


def _accepted(store: Store) -> Rows:
    rows = store.query(f"{ACCEPTANCES} ORDER BY accepted_at DESC")
    return [row | {"accepted_for": row["accepted_for"] or row["revision"]} for row in rows]


def directions(store: Store, metric: str, better: Better | None, suites: Sequence[str] = ()) -> Rows:
    """New rows of `metric_directions` for the stored metrics that `metric` matches. They hold for later runs too."""
    stored = store.query(
        "SELECT DISTINCT metrics.suite, coalesce(new_name, name) AS name FROM benchmark_metrics AS metrics "
        "LEFT JOIN metric_renames AS renames ON metrics.suite = renames.suite AND name = old_name ORDER BY ALL"
    )
    suites = [as_stored(suite, {row["suite"] for row in stored}) for suite in suites]
    stored = [row for row in stored if not suites or row["suite"] in suites]
    if not (names := matching((row["name"] for row in stored), metric)):
        where = f" in {', '.join(suites)}" if suites else ""
        some = ", ".join(f"{row['name']} ({row['suite']})" for row in stored[:8]) or "none yet"
        raise BadInputError(f"There is no metric like {metric!r}{where}. Some are: {some}.")
    decided = {"better": better, "set_at": datetime.now(UTC)}
    return [row | decided for row in stored if row["name"] in names]


def amend(store: Store, table: Table, add: Rows, remove: Rows, source: Provenance | None = None) -> Published:
    """Publishes `accepted_shifts` or `metric_directions` again. An added row replaces the one for the same thing."""
    key = itemgetter(*{ACCEPTED_SHIFTS: ("series_id", "run_id"), METRIC_DIRECTIONS: ("suite", "name")}[table])
    given = set(map(key, add + remove))
    with locked(store.layout.lock(table.name)):
        kept = [row for row in store.query(f"FROM {table.name}") if key(row) not in given]
        return store.publish(
            source or Provenance(table.name), {table: list({key(row): row for row in add}.values()) + kept}
        )
