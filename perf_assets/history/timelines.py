"""Each suite's runs in order, and which of them belong to the default branch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.resources import files

from duckdb import DuckDBPyConnection

from perf_assets.errors import BadInputError
from perf_assets.history.order import COMMIT_HASH, RunEntry, in_order
from perf_assets.history.wording import short_revision
from perf_assets.text import as_stored

Timelines = dict[str, list[RunEntry]]


def load_timelines(
    connection: DuckDBPyConnection, suites: Sequence[str] | None = None, default_branch: str | None = None
) -> Timelines:
    """Each suite's runs, whatever their status: the default branch's, oldest first, and then the others.

    Leaves them in the temporary table `history_runs`, from which the series are read.
    """
    connection.execute(files("perf_assets.history").joinpath("sql/runs.sql").read_text())
    rows = connection.execute(f"SELECT {', '.join(RunEntry._fields[:-1])} FROM history_runs ORDER BY suite").fetchall()
    by_suite: Timelines = defaultdict(list)
    for row in rows:
        by_suite[row[1]].append(RunEntry(*row))
    suites = [as_stored(suite, by_suite) for suite in suites or ()]
    if unknown := [suite for suite in suites if suite not in by_suite]:
        raise BadInputError(f"There is no suite {unknown[0]!r}. The suites are: {', '.join(by_suite) or 'none yet'}.")
    everything = [run for runs in by_suite.values() for run in runs]
    branches = {run.branch for run in everything}
    default_branch = as_stored(default_branch, branches) if default_branch else _usual_default(everything)
    return {suite: _timeline(runs, default_branch) for suite, runs in by_suite.items() if not suites or suite in suites}


def _usual_default(runs: Sequence[RunEntry]) -> str | None:
    """`main`, else `master`, else the branch of the first run that was recorded."""
    branches = {run.branch for run in runs}
    first = min(runs, key=lambda run: (run.recorded_s, run.started_s or 0, run.arrival), default=None)
    return next((name for name in ("main", "master") if name in branches), first.branch if first else None)


def _timeline(runs: Sequence[RunEntry], default_branch: str | None) -> list[RunEntry]:
    own, others = [], []
    for run in runs:
        if run.branch in (None, default_branch) and not run.is_dirty:
            own.append(run)
        else:
            others.append(run._replace(on_default_branch=False))
    return in_order(own) + in_order(others)


def last_recorded(runs: Sequence[RunEntry]) -> RunEntry:
    """Among the runs of one import it is the one that started last, or else the last of `runs`."""
    return max(reversed(runs), key=lambda run: (run.recorded_s, run.started_s or 0))


def named_revisions(known: Iterable[str], label: str) -> set[str]:
    """`label`, or the commit whose hash starts with it, at each length at which tools have given that hash."""
    revisions = list(dict.fromkeys(known))
    label = as_stored(label, revisions)
    hashes = [name for name in revisions if len(label) >= 4 and name.startswith(label) and COMMIT_HASH.fullmatch(name)]
    hashes = [name for name in hashes if not name.endswith("dirty")] or hashes
    is_one_commit = all(max(hashes, key=len).startswith(name) for name in hashes)
    if label in revisions and not (label in hashes and is_one_commit):
        return {label}
    if hashes and is_one_commit:
        return set(hashes)
    some = ", ".join(map(short_revision, revisions[-8:])) or "none yet"
    known_text = f"It could be: {', '.join(hashes)}" if hashes else f"Some are: {some}"
    raise BadInputError(f"There is no revision {label!r}. {known_text}.")
