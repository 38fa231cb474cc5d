"""Plain CSV: long, with a row per value, or wide, with a column per metric."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from itertools import chain

from perf_assets.benchmarks.model import Metric
from perf_assets.delimited import Header
from perf_assets.errors import BadInputError
from perf_assets.history.importers import cases
from perf_assets.history.importers.keywords import STATUSES, read_direction, read_status
from perf_assets.history.importers.numbers import MISSING, decimal_mark, read_number
from perf_assets.history.importers.result import Result
from perf_assets.history.importers.sheet import SUMMARY_ROWS, at_line, column_key, rows_below
from perf_assets.history.importers.times import day_comes_first, read_time

log = logging.getLogger(__name__)

FORMAT = "csv"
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
# Too small for a Unix time, and not of the five digits in which a spreadsheet counts days.
_DURATION = re.compile(r"(?:\d{1,4}|\d{6,7})(?:[.,]\d+)?")
_WITH_UNIT = re.compile(r"[$€£]?[-+]?[\d.,]+ ?(?:%|[^\W\d]{1,4}(?:/s)?)?")
_REVISION = re.compile(r"\S*\d\S*")


def recognises(names: list[str]) -> bool:
    roles = _roles(names)
    # A title such as `Date,2024-03-31` is no header.
    has_metric = any(re.search(r"[^\W\d]", name) for at, name in enumerate(names) if at not in roles.values())
    return {"metric", "value"} <= roles.keys() or (
        bool({"revision", "time"} & roles.keys()) and (has_metric or "value" in roles or len(roles) > 1)
    )


def _roles(names: list[str]) -> dict[str, int]:
    keys = [column_key(name) for name in names]
    found = {role: [keys.index(heading) for heading in headings if heading in keys] for role, headings in ROLES.items()}
    return {role: columns[0] for role, columns in found.items() if columns}


def read(text: str, header: Header, file_name: str) -> list[Result]:
    sheet = _Sheet(text, header)
    results: dict[tuple[object, ...], Result] = {}
    seen: Counter[tuple[object, ...]] = Counter()
    for where, case, metrics, error in sheet.rows():
        # A metric that comes again for the same revision and time is another run of it.
        seen[where, case] += 1
        if (key := (where, seen[where, case])) not in results:
            results[key] = _result(*where)
        results[key].run.reported += metrics
        results[key].run.error = results[key].run.error or error
    if sheet.left_out:
        log.info("%s: left out the columns %s.", file_name, ", ".join(repr(header.names[at]) for at in sheet.left_out))
    # Runs of one day keep the order in which they arrive, so a table that lists the newest first is turned round.
    times = [result.run.started_at for result in results.values() if result.run.started_at]
    return list(results.values())[:: -1 if times and times[0] > times[-1] else 1]


Where = tuple[str, str, datetime | None, str, str]


def _result(suite: str, revision: str, time: datetime | None, branch: str, environment: str) -> Result:
    result = Result(FORMAT)
    result.run.suite, result.run.revision, result.run.started_at = suite, revision, time
    result.run.parameters = {"branch": branch} if branch else {}
    result.run.environment = {"name": environment} if environment else {}
    return result


class _Sheet:
    def __init__(self, text: str, header: Header) -> None:
        self._names, self._separator = header.names, header.separator
        self._rows = [(line, cells) for line, cells in rows_below(text, header) if self._is_data(line, cells)]
        self._roles = _roles(self._names)
        self._is_long = {"metric", "value"} <= self._roles.keys()
        if not self._is_long:
            self._roles.pop("value", None)
        keys = [column_key(name) for name in self._names]
        self._settle_time_column(keys)
        self._settle_status_column(keys)
        self._naming = [keys.index(heading) for heading in reversed(ROLES["metric"]) if heading in keys]
        revisions = (at for at, key in enumerate(keys) if key in ROLES["revision"])
        headings = enumerate(map(cases.PARAMETER.fullmatch, self._names))
        self._parameters = {at: found[1] for at, found in headings if found}
        taken = {*self._roles.values(), *self._naming, *self._parameters, *revisions}
        free = [at for at, name in enumerate(self._names) if name and at not in taken]
        measured = (at for at in free if self._is_numeric(at) and not cases.is_counter(keys[at], self._sample(at)))
        self._values = [self._roles["value"]] if self._is_long else list(measured)
        self.left_out = [at for at in sorted({*free} - {*self._values}) if any(self._column(at))]
        self._may_name_cases = [at for at in self.left_out if cases.may_name_cases(self._names[at])]
        self._decimal = decimal_mark(chain.from_iterable(map(self._column, self._values)))

    def _is_data(self, line: int, cells: list[str]) -> bool:
        if any(cells[len(self._names) :]):
            raise BadInputError(
                f"line {line} has {len(cells)} cells under {len(self._names)} headings. "
                f"Put quotes around a cell that holds {self._separator!r}."
            )
        cells += [""] * (len(self._names) - len(cells))
        first = next(filter(None, cells))
        return not first.startswith("# ") and not (first.lower() in SUMMARY_ROWS and self._is_label(cells.index(first)))

    def _is_label(self, column: int) -> bool:
        return column_key(self._names[column]) in (*ROLES["revision"], *ROLES["time"])

    def _column(self, at: int) -> Iterator[str]:
        return (cells[at] for _, cells in self._rows if cells[at].lower() not in MISSING)

    def _is_numeric(self, at: int) -> bool:
        """Leniently, so that a mistyped value is reported rather than its column left out."""
        votes = [bool(_WITH_UNIT.fullmatch(re.sub(r"[\s']|[eE][-+]?\d+$", "", cell))) for cell in self._sample(at)]
        return bool(votes) and 2 * sum(votes) >= len(votes)

    def _sample(self, at: int) -> list[str]:
        return [cell.replace("\N{MINUS SIGN}", "-") for cell, _ in zip(self._column(at), range(20), strict=False)]

    def _settle_time_column(self, keys: list[str]) -> None:
        """A column headed `time` may hold the time of day beside a date, or a duration, which is a metric."""
        if "time" not in keys or not (sample := self._sample(at := keys.index("time"))):
            return
        if self._roles["time"] != at and all(":" in cell for cell in sample):
            for _, cells in self._rows:
                cells[self._roles["time"]] = f"{cells[self._roles['time']]} {cells[at]}".strip()
                cells[at] = ""
        elif self._roles["time"] == at and "revision" in self._roles and all(map(_DURATION.fullmatch, sample)):
            del self._roles["time"]

    def _settle_status_column(self, keys: list[str]) -> None:
        """A column headed `result` or `passed` may as well hold a metric."""
        at = self._roles.get("status")
        if at is None or keys[at] == "status":
            return
        if self._is_numeric(at) or not STATUSES.keys() & map(column_key, self._sample(at)):
            del self._roles["status"]

    def rows(self) -> Iterator[tuple[Where, str, list[Metric], str | None]]:
        """Where each row belongs, the case that it names, its metrics, of which a gap has none, and its error."""
        day_first = day_comes_first(self._column(self._roles["time"])) if "time" in self._roles else None
        time_of = cache(lambda text: read_time(None if text.lower() in MISSING else text, day_first))
        # People often give a metric's unit in its first row only.
        units: dict[str, str] = {}
        placed: list[tuple[Where, str, cases.Row]] = []
        unset = dict.fromkeys(ROLES, "")
        for line, cells in self._rows:
            try:
                row = unset | {role: cells[at] for role, at in self._roles.items()}
                status = read_status(row["status"])
                counted = self._values if status == "ok" else ()
                values = [(at, value) for at in counted if (value := self._number(cells, at)) is not None]
                row["metric"] = " ".join(cells[at] for at in self._naming).strip()
                if row["unit"]:
                    units[row["metric"].lower()] = row["unit"]
                if not values and status != "failed" and not self._is_gap(row, cells):
                    continue
                time = time_of(row["time"])
                if not row["revision"] and not time and {"revision", "time"} & self._roles.keys():
                    raise BadInputError("it has neither a revision nor a time. Fill one in, or delete the row.")
                if self._is_long and values and not row["metric"]:
                    raise BadInputError("it names no metric. Fill one in, or delete the row.")
                unit, better = units.get(row["metric"].lower()), read_direction(row["better"])
                where = row["suite"], row["revision"], time, row["branch"], row["environment"]
            except BadInputError as fault:
                raise at_line(line, fault) from None
            setting = self._setting(cells) if self._parameters else ""
            case = row["metric"] + setting
            if values and (self._may_name_cases or len(self._values) > 1):
                placed.append((where, case, (line, cells)))
            metrics = [Metric(self._name(row["metric"], at) + setting, value, unit, better) for at, value in values]
            error = f"The file marks {case.strip() or 'this run'} as failed." if status == "failed" else None
            yield where, case, metrics, error
        self._check_cases(placed)

    def _is_gap(self, row: dict[str, str], cells: list[str]) -> bool:
        """Whether a row without values is a run that measured nothing, and not a remark or a date yet to come."""
        says_missing = any(cells[at] for at in self._values)
        return bool(_REVISION.fullmatch(row["revision"])) or (says_missing and row["time"][:1].isdigit())

    def _check_cases(self, placed: list[tuple[Where, str, cases.Row]]) -> None:
        repeats = _several(((where, case), row) for where, case, row in placed)
        by_revision = _several(
            ((suite, revision or time, *setting, case), row) for (suite, revision, time, *setting), case, row in placed
        )
        for at in self._may_name_cases:
            cases.check_repeats(self._names[at], at, repeats)
            cases.check_sweep(self._names[at], at, by_revision, is_metric=False)
        for at in self._values if len(self._values) > 1 else ():
            if not cases.METRIC.fullmatch(self._names[at]):
                cases.check_sweep(self._names[at], at, by_revision, is_metric=True)

    def _setting(self, cells: list[str]) -> str:
        return "".join(f" {name}={cells[at]}" for at, name in self._parameters.items() if cells[at])

    def _name(self, case: str, at: int) -> str:
        return case if self._is_long else f"{case} {self._names[at]}".lstrip()

    def _number(self, cells: list[str], at: int) -> float | None:
        try:
            return read_number(cells[at], self._decimal, self._separator)
        except ValueError:
            raise BadInputError(
                f"{cells[at][:60]!r} under {self._names[at]!r} is not a number like 1234{self._decimal or '.'}5. "
                "Correct it, or leave the cell empty."
            ) from None


def _several(keyed: Iterable[tuple[object, cases.Row]]) -> list[list[cases.Row]]:
    groups = defaultdict(list)
    for key, row in keyed:
        groups[key].append(row)
    return [rows for rows in groups.values() if len(rows) > 1]
