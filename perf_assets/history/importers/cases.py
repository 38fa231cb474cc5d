"""Tells repeated runs in a table from different cases, which in one series would hide each other's regressions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from perf_assets.errors import BadInputError
from perf_assets.history.importers.columns import Columns
from perf_assets.history.importers.sheet import Row, column_key

# Headings of what may differ between repeated runs of one case. The last choice is for `#`.
_OF_A_REPEAT = re.compile(
    r"(?:.*_)?(?:run|iteration|repeat|repetition|trial|attempt|sample|seed|id|url|link|note|comment|remark|time|at)s?"
    r"(?:_.*)?|(?:.*_)?(?:author|tester|by|message)|(?:week)?day|"
)
_PARAMETER = re.compile(
    r"(?:num_|n_?)?(?:thread|worker|client|replica|node|core|proc|processe|shard)s?(?:_count)?"
    r"|concurrency|parallelism|batch|n|(?:batch|block|input|message|payload)_?size"
)
_PARAMETER_OR_METRIC = re.compile(r"(?:num_|n_?)?(?:user|connection|cpu|gpu|job|row|size)s?(?:_count)?")
_METRIC = re.compile(r"metric_.*")
_FRACTION = re.compile(r"-?\d*[.,]\d+(?:[eE][-+]?\d+)?")


class Place(NamedTuple):
    """What the rows of one run share."""

    suite: str
    revision: str
    time: datetime | None
    branch: str
    environment: str


Placed = tuple[Place, str, Row]
"""A row with its place and the name of its case."""
Groups = list[tuple[str, list[Row]]]
"""Each holds rows of one case, with its name."""


def suspects(columns: Columns) -> list[int]:
    """The columns that could be parameters, though their headings do not say so."""
    keys = [column_key(name) for name in columns.names]
    left_out = [at for at in columns.left_out if not _OF_A_REPEAT.fullmatch(keys[at])]
    return left_out + [at for at in columns.values if len(columns.values) > 1 and not _METRIC.fullmatch(keys[at])]


def check(columns: Columns, placed: Sequence[Placed]) -> None:
    """Refuses a table in which a suspect column seems to tell cases apart."""
    repeats = _several(placed)
    revisions = {place: place._replace(time=None) if place.revision else place for place, _, _ in placed}
    by_revision = _several((revisions[place], case, row) for place, case, row in placed)
    dated = sorted(
        (each for each in placed if each[0].time and not each[0].revision), key=lambda each: each[0].time or 0
    )
    over_time = _several((place._replace(time=None), case, row) for place, case, row in dated)
    for at in suspects(columns):
        # Numbers may be a spread or a count, if there are other repeats to show that they are no sweep.
        is_strict = at in columns.left_out and (len(repeats) == 1 or not columns.is_numeric(at))
        differing = _differing(at, repeats) if is_strict else []
        in_turn = _in_turn(at, over_time) if at in columns.left_out and not columns.is_numeric(at) else []
        if rows := differing or in_turn or _sweep(columns, at, by_revision):
            (_, first), heading = rows[0], columns.names[at]
            line, again = next((line, cells) for line, cells in rows if cells[at] != first[at])
            otherwise = f"`metric {heading}` if it was measured" if at in columns.values else "`note` for repeats"
            raise BadInputError(
                f"line {line}: only {heading!r} tells it from an earlier row ({again[at][:60]!r}, {first[at][:60]!r}). "
                f"Head that column `param {heading}` to keep them apart, or {otherwise}."
            )


def _several(placed: Iterable[Placed]) -> Groups:
    groups = defaultdict(list)
    for place, case, row in placed:
        groups[place, case].append(row)
    return [(case, rows) for (_, case), rows in groups.items() if len(rows) > 1]


def _differing(at: int, repeats: Groups) -> list[Row]:
    """Rows that agree in all that places them, but not in this column. Fractions were measured."""
    for _, rows in repeats:
        chosen = [(line, cells) for line, cells in rows if cells[at] and not _FRACTION.fullmatch(cells[at])]
        if len({cells[at] for _, cells in chosen}) > 1:
            return chosen
    return []


def _in_turn(at: int, over_time: Groups) -> list[Row]:
    """Rows with a time each, whose labels in this column take turns rather than succeed one another."""
    for _, rows in over_time:
        labels = [cells[at] for _, cells in rows]
        if all(labels) and sum(a != b for a, b in pairwise(labels)) >= 2 * len(set(labels)) - 1:
            return rows
    return []


def _sweep(columns: Columns, at: int, by_revision: Groups) -> list[Row]:
    """The rows of a revision in which this column goes through its values as a parameter would."""
    key = column_key(columns.names[at])
    sweeps, most = [tuple([cells[at] for _, cells in rows]) for _, rows in by_revision], len(by_revision) / 2
    may_be_either = at in columns.left_out or _PARAMETER_OR_METRIC.fullmatch(key)
    is_parameter = _PARAMETER.fullmatch(key) or (may_be_either and sum(map(_is_spaced, sweeps)) > most)
    if not is_parameter and len(set(sweeps)) == len(sweeps):
        return []
    cases = [case for case, _ in by_revision]
    revisions, in_table, in_case = Counter(cases), Counter(sweeps), Counter(zip(cases, sweeps, strict=True))
    for (case, rows), sweep in zip(by_revision, sweeps, strict=True):
        recurs = in_table[sweep] > max(1, most) or in_case[case, sweep] > max(2, revisions[case] / 2)
        if (is_parameter or recurs) and len(set(sweep)) > 1 and all(sweep):
            return rows
    return []


def _is_spaced(sweep: Sequence[str]) -> bool:
    """People choose whole numbers far apart, whereas repeated measurements lie close together."""
    return all(map(str.isdecimal, sweep)) and 0 < 2 * min(map(float, sweep)) <= max(map(float, sweep))
