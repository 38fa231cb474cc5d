"""Tells repeated runs in a table from different cases, which in one series would hide each other's regressions."""

import re
from collections import Counter
from collections.abc import Sequence

from perf_assets.errors import BadInputError
from perf_assets.history.importers.sheet import column_key

PARAMETER = re.compile(r"param(?:eter)?[\W_]+(\w.*)", re.IGNORECASE)
"""A heading as hyperfine, JMH and pytest-benchmark write it."""
METRIC = re.compile(r"metric[\W_].*", re.IGNORECASE)
"""A heading that says so, where its column would be taken for a parameter."""

# The last choice is for `#`, whose key is empty.
_COUNTER = re.compile(r"(?:run|iteration|repeat|repetition|trial|attempt|seed)(?:_(?:no|nr|number|index))?|(?:.*_)?id|")
# What may differ between repeated runs of one case: in a column's heading, or in its cells.
_OF_A_REPEAT = re.compile(
    r"(?:.*_)?(?:run|iteration|repeat|repetition|trial|attempt|sample|seed|id|url|note|comment|time|at)s?(?:_.*)?"
)
_FRACTION = re.compile(r"-?\d*[.,]\d+(?:[eE][-+]?\d+)?")
_USUAL_PARAMETER = re.compile(
    r"(?:num_|n_?)?(?:thread|worker|client|user|connection|replica|node|core|cpu|gpu|proc|processe|job|shard|row)s?"
    r"(?:_count)?|concurrency|parallelism|batch|n|(?:(?:batch|block|input|message|payload)_?)?size"
)

Row = tuple[int, list[str]]


def is_counter(key: str, sample: Sequence[str]) -> bool:
    return bool(_COUNTER.fullmatch(key)) and all(map(str.isdecimal, sample))


def may_name_cases(heading: str) -> bool:
    key = column_key(heading)
    return not (_OF_A_REPEAT.fullmatch(key) or _COUNTER.fullmatch(key))


def check_repeats(heading: str, at: int, repeats: Sequence[Sequence[Row]]) -> None:
    """Rows that are equal in all that places them must not differ in a column that is left out."""
    for (_, first), *later in repeats:
        for line, again in later:
            if first[at] != again[at] and all(row[at] and not _FRACTION.fullmatch(row[at]) for row in (first, again)):
                raise _told_apart(heading, line, again[at], first[at], "or `note` if they are repeats")


def check_sweep(heading: str, at: int, by_revision: Sequence[Sequence[Row]], is_metric: bool) -> None:
    """A parameter looks like a metric, but has a usual name, or goes through the same values at most revisions."""
    sweeps = [tuple(cells[at] for _, cells in rows) for rows in by_revision]
    counts, is_usual = Counter(sweeps), _USUAL_PARAMETER.fullmatch(column_key(heading))
    for sweep, rows in zip(sweeps, by_revision, strict=True):
        if (is_usual or counts[sweep] > max(1, len(sweeps) / 2)) and len(set(sweep)) > 1 and all(sweep):
            line, again = next((line, cells[at]) for line, cells in rows if cells[at] != sweep[0])
            otherwise = f"or `metric {heading}` if it was measured" if is_metric else "or `note` if they are repeats"
            raise _told_apart(heading, line, again, sweep[0], otherwise)


def _told_apart(heading: str, line: int, again: str, first: str, otherwise: str) -> BadInputError:
    return BadInputError(
        f"line {line}: only {heading!r} tells it from an earlier row ({again[:60]!r}, {first[:60]!r}). "
        f"Head that column `param {heading}` to keep them apart, {otherwise}."
    )
