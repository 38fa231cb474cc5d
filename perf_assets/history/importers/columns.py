"""What each column of a plain CSV holds, from its heading and its first cells."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from operator import itemgetter

from perf_assets.history.importers.keywords import status_of
from perf_assets.history.importers.numbers import MISSING
from perf_assets.history.importers.sheet import Row, column_key

# The headings that each role may have, the preferred one first.
ROLES = {
    "revision": ("revision", "commit", "commit_hash", "commit_id", "sha", "git_sha", "version", "release", "build"),
    "time": ("timestamp", "datetime", "date_time", "started_at", "date", "time"),
    "metric": ("metric", "metric_name", "benchmark", "name"),
    "value": ("value", "metric_value"),
    "unit": ("unit", "units"),
    "better": ("better", "direction"),
    "suite": ("suite",),
    "branch": ("branch",),
    "environment": ("environment", "testbed", "machine", "host"),
    "status": ("status", "outcome", "result", "success", "passed"),
}
SAMPLE_CELLS = 20

_FLAGS = {"1": "ok", "0": "failed"}
# As hyperfine, JMH and pytest-benchmark head it.
_PARAMETER = re.compile(r"param(?:eter)?[\W_]+(\w.*)", re.IGNORECASE)
# The last choice is for `#`, whose key is empty.
_COUNTER = re.compile(r"(?:run|iteration|repeat|repetition|trial|attempt|seed)(?:_(?:no|nr|number|index))?|(?:.*_)?id|")
# Too small for a Unix time, and not of the five digits in which a spreadsheet counts days.
_DURATION = re.compile(r"(?:\d{1,4}|\d{6,7})(?:[.,]\d+)?")
_WITH_UNIT = re.compile(r"[$€£]?[-+]?[\d.,]+ ?(?:%|[^\W\d]{1,4}(?:/s)?)?")


def roles_by_heading(names: Sequence[str]) -> dict[str, int]:
    keys = [column_key(name) for name in names]
    return {role: columns[0] for role in ROLES if (columns := _headed(keys, role))}


def _headed(keys: list[str], role: str) -> list[int]:
    return [keys.index(heading) for heading in ROLES[role] if heading in keys]


class Columns:
    """Each column is given by its place in a row."""

    def __init__(self, names: list[str], rows: Sequence[Row]) -> None:
        self.names, self._rows = names, rows
        self._keys = keys = [column_key(name) for name in names]
        self.roles = roles_by_heading(names)
        self.is_long = {"metric", "value"} <= self.roles.keys()
        if not self.is_long:
            self.roles.pop("value", None)
        self._settle_time()
        self._settle_status()
        self.naming = _headed(keys, "metric")[::-1]
        self.parameters = {at: found[1] for at, found in enumerate(map(_PARAMETER.fullmatch, names)) if found}
        revisions = (at for at, key in enumerate(keys) if key in ROLES["revision"])
        taken = {*self.roles.values(), *self.naming, *self.parameters, *revisions}
        free = [at for at, name in enumerate(names) if name and at not in taken]
        measured = (at for at in free if self.is_numeric(at) and not self._is_counter(at))
        self.values = [self.roles["value"]] if self.is_long else list(measured)
        self.left_out = [at for at in sorted({*free} - {*self.values}) if any(self.cells(at))]

    def getter(self, *roles: str) -> Callable[[list[str]], tuple[str, ...]]:
        """Picks these roles' cells from a row. A role without a column gets the empty cell that ends each row."""
        return itemgetter(*(self.roles.get(role, -1) for role in roles))

    def cells(self, at: int) -> Iterator[str]:
        """Those that are filled."""
        return (cells[at] for _, cells in self._rows if cells[at].lower() not in MISSING)

    def is_numeric(self, at: int) -> bool:
        """Leniently, so that a mistyped value is reported rather than its column left out."""
        votes = [bool(_WITH_UNIT.fullmatch(re.sub(r"[\s']|[eE][-+]?\d+$", "", cell))) for cell in self._sample(at)]
        return bool(votes) and 2 * sum(votes) >= len(votes)

    def _is_counter(self, at: int) -> bool:
        return bool(_COUNTER.fullmatch(self._keys[at])) and all(map(str.isdecimal, self._sample(at)))

    def _sample(self, at: int) -> list[str]:
        return [cell.replace("\N{MINUS SIGN}", "-") for cell in islice(self.cells(at), SAMPLE_CELLS)]

    def _settle_time(self) -> None:
        """A column headed `time` may hold the time of day, which joins the date, or a duration, which is a metric."""
        if "time" not in self._keys or not (sample := self._sample(at := self._keys.index("time"))):
            return
        date = self.roles["time"]
        if date != at and all(":" in cell for cell in sample):
            for _, cells in self._rows:
                cells[date], cells[at] = f"{cells[date]} {cells[at]}".strip(), ""
        elif date == at and "revision" in self.roles and all(map(_DURATION.fullmatch, sample)):
            del self.roles["time"]

    def _settle_status(self) -> None:
        """A column headed `result` or `passed` may as well hold a metric."""
        self.roles.pop("status", None)
        if "success" in self._keys and {*self.cells(flags := self._keys.index("success"))} <= _FLAGS.keys():
            for _, cells in self._rows:
                cells[flags] = _FLAGS.get(cells[flags], "")
        for at in _headed(self._keys, "status"):
            if self._keys[at] == "status" or (not self.is_numeric(at) and any(map(status_of, self._sample(at)))):
                self.roles.setdefault("status", at)
