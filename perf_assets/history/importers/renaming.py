"""Continues a metric's history under another name. The stored values keep theirs, so it can be undone."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from perf_assets.errors import BadInputError
from perf_assets.history.importers.tables import METRIC_RENAMES
from perf_assets.store import Provenance, Store
from perf_assets.store.files import locked

Renames = dict[tuple[str, str], dict[str, Any]]
"""The rows of `metric_renames`, by suite and old name."""

_SHOWN = """(
    SELECT suite, run_id, coalesce(new_name, name) AS name, value
    FROM benchmark_metrics LEFT JOIN (SELECT suite, old_name AS name, new_name FROM metric_renames) USING (suite, name)
)"""
# An export with a renamed column gives a run both names, with one value.
_SUITES = f"""
    SELECT suite, min(old.run_id) FILTER (old.value <> new.value) AS run_with_both
    FROM (FROM {_SHOWN} WHERE name = $old) AS old
    LEFT JOIN (FROM {_SHOWN} WHERE name = $new) AS new USING (suite, run_id)
    GROUP BY suite ORDER BY suite
"""
_NEAREST = f"SELECT name FROM {_SHOWN} GROUP BY name ORDER BY jaro_winkler_similarity(name, ?) DESC, name LIMIT 3"


def rename(store: Store, provenance: Provenance, old: str, new: str, suites: Sequence[str] = ()) -> list[str]:
    """Returns the suites in which `old` is now called `new`."""
    if old == new or not new:
        raise BadInputError("Give a new name (`new` in the Launchpad) that differs from the old one.")
    with locked(store.layout.lock(METRIC_RENAMES.name)):
        renames = _stored(store)
        having = store.query(_SUITES, {"old": old, "new": new})
        found = {row["suite"]: row["run_with_both"] for row in having if not suites or row["suite"] in suites}
        if not found:
            where = f" in {', '.join(suites)}" if suites else ""
            some = ", ".join(row["name"] for row in store.query(_NEAREST, [old])) or "none yet"
            raise BadInputError(f"There is no metric {old!r}{where}. The nearest names: {some}.")
        for suite, run_with_both in found.items():
            if run_with_both:
                raise BadInputError(
                    f"{old!r} and {new!r} are two metrics: the run {run_with_both} of {suite} has both."
                )
            if (taken := renames.get((suite, new))) and taken["new_name"] != old:
                raise BadInputError(f"In {suite}, {new!r} is now called {taken['new_name']!r}. Give that name.")
            earlier = [name for (of, name), row in renames.items() if (of, row["new_name"]) == (suite, old)]
            for name in (old, *earlier):
                row = {"suite": suite, "old_name": name, "new_name": new, "renamed_at": datetime.now(UTC)}
                renames[suite, name] = row
            renames.pop((suite, new), None)
        store.publish(provenance, {METRIC_RENAMES: list(renames.values())})
    return list(found)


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
