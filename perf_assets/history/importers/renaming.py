"""Continues a metric's history under another name. The stored values keep theirs, so it can be undone."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from perf_assets.errors import BadInputError
from perf_assets.history.importers.tables import METRIC_RENAMES
from perf_assets.store import Provenance, Store
from perf_assets.store.files import locked

Renames = dict[tuple[str, str], dict[str, Any]]
"""The rows of `metric_renames`, by suite and old name."""

# The runs of each metric that is now called `$old` or `$new`.
_RUNS = """
    SELECT suite, name, coalesce(new_name, name) AS shown, list(run_id) AS run_ids
    FROM benchmark_metrics LEFT JOIN (SELECT suite, old_name AS name, new_name FROM metric_renames) USING (suite, name)
    WHERE coalesce(new_name, name) IN ($old, $new) GROUP BY ALL
"""


def rename(store: Store, provenance: Provenance, old: str, new: str, suites: Sequence[str] = ()) -> list[str]:
    """Returns the suites in which `old` is now called `new`."""
    if old == new or not new:
        raise BadInputError("Give a new name (`new` in the Launchpad) that differs from the old one.")
    with locked(store.layout.lock(METRIC_RENAMES.name)):
        renames = _stored(store)
        runs: dict[tuple[str, str], set[str]] = defaultdict(set)
        for row in store.query(_RUNS, {"old": old, "new": new}):
            runs[row["suite"], row["shown"]].update(row["run_ids"])
        found = sorted(suite for suite, name in runs if name == old and (not suites or suite in suites))
        if not found:
            where = f" in {', '.join(suites)}" if suites else ""
            some = ", ".join(row["name"] for row in _most_alike(store, old)) or "none yet"
            raise BadInputError(f"There is no metric {old!r}{where}. The nearest names: {some}.")
        for suite in found:
            if both := runs[suite, old] & runs[suite, new]:
                raise BadInputError(f"{old!r} and {new!r} are two metrics: the run {min(both)} of {suite} has both.")
            if (taken := renames.get((suite, new))) and taken["new_name"] != old:
                raise BadInputError(f"In {suite}, {new!r} is now called {taken['new_name']!r}. Give that name.")
            earlier = [name for (of, name), row in renames.items() if (of, row["new_name"]) == (suite, old)]
            for name in (old, *earlier):
                row = {"suite": suite, "old_name": name, "new_name": new, "renamed_at": datetime.now(UTC)}
                renames[suite, name] = row
            renames.pop((suite, new), None)
        store.publish(provenance, {METRIC_RENAMES: list(renames.values())})
    return found


def undo_rename(store: Store, provenance: Provenance, old: str, new: str, suites: Sequence[str] = ()) -> list[str]:
    """Returns the suites in which the values stored as `old` have that name again."""
    with locked(store.layout.lock(METRIC_RENAMES.name)):
        renames = _stored(store)
        found = [suite for (suite, name), row in renames.items() if (name, row["new_name"]) == (old, new)]
        if not (found := [suite for suite in found if not suites or suite in suites]):
            made = ", ".join(f"{row['old_name']} to {row['new_name']}" for row in list(renames.values())[-8:])
            raise BadInputError(f"{old!r} was not renamed to {new!r}. The latest renames: {made or 'none'}.")
        for suite in found:
            del renames[suite, old]
        store.publish(provenance, {METRIC_RENAMES: list(renames.values())})
    return found


def _stored(store: Store) -> Renames:
    return {(row["suite"], row["old_name"]): row for row in store.query("FROM metric_renames ORDER BY renamed_at")}


def _most_alike(store: Store, name: str) -> list[dict[str, Any]]:
    return store.query(
        "SELECT name FROM (SELECT DISTINCT coalesce(new_name, name) AS name FROM benchmark_metrics "
        "LEFT JOIN (SELECT suite, old_name AS name, new_name FROM metric_renames) USING (suite, name)) "
        "ORDER BY jaro_winkler_similarity(name, ?) DESC, name LIMIT 3",
        [name],
    )
