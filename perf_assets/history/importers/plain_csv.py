"""Plain CSV: long, with a row per value, or wide, with a column per metric."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain

from perf_assets.benchmarks.model import Metric
from perf_assets.delimited import Header
from perf_assets.errors import BadInputError
from perf_assets.history.importers import cases
from perf_assets.history.importers.cases import Place
from perf_assets.history.importers.columns import ROLES, Columns, roles_by_heading
from perf_assets.history.importers.keywords import read_direction, read_status
from perf_assets.history.importers.numbers import MISSING, decimal_mark, read_number
from perf_assets.history.importers.result import Result
from perf_assets.history.importers.sheet import SUMMARY_ROWS, Row, at_line, column_key, rows_below
from perf_assets.history.importers.times import day_comes_first, read_time

log = logging.getLogger(__name__)

FORMAT = "csv"
_REVISION = re.compile(r"\S*\d\S*")


def recognises(names: list[str]) -> bool:
    roles = roles_by_heading(names)
    # A title such as `Date,2024-03-31` is no header.
    has_metric = any(re.search(r"[^\W\d]", name) for at, name in enumerate(names) if at not in roles.values())
    return {"metric", "value"} <= roles.keys() or (
        bool({"revision", "time"} & roles.keys()) and (has_metric or "value" in roles or len(roles) > 1)
    )


def read(text: str, header: Header, file_name: str) -> list[Result]:
    rows = list(_data_rows(text, header))
    columns = Columns(header.names, rows)
    reader, has_suspects = _RowReader(columns, header.separator), bool(cases.suspects(columns))
    results: dict[tuple[Place, int], Result] = {}
    seen: Counter[tuple[Place, str]] = Counter()
    placed: list[cases.Placed] = []
    for line, cells in rows:
        try:
            if not (entry := reader.read(cells)):
                continue
        except BadInputError as fault:
            raise at_line(line, fault) from None
        place, case, metrics, error = entry
        # A metric that comes again for the same revision and time is another run of it.
        seen[place, case] += 1
        if (key := (place, seen[place, case])) not in results:
            results[key] = _result(place)
        run = results[key].run
        run.reported += metrics
        run.error = run.error or error
        if metrics and has_suspects:
            placed.append((place, case, (line, cells)))
    cases.check(columns, placed)
    if columns.left_out:
        left_out = ", ".join(repr(header.names[at]) for at in columns.left_out)
        log.info("%s: left out the columns %s.", file_name, left_out)
    # Runs of one day keep the order in which they arrive, so a table that lists the newest first is turned round.
    times = [result.run.started_at for result in results.values() if result.run.started_at]
    return list(results.values())[:: -1 if times and times[0] > times[-1] else 1]


def _data_rows(text: str, header: Header) -> Iterator[Row]:
    """With a cell under every heading, and an empty one to end. Leaves out comments and totals."""
    width, labels = len(header.names), (*ROLES["revision"], *ROLES["time"])
    for line, cells in rows_below(text, header):
        if any(cells[width:]):
            raise BadInputError(
                f"line {line} has {len(cells)} cells under {width} headings. "
                f"Put quotes around a cell that holds {header.separator!r}."
            )
        cells.extend([""] * (width + 1 - len(cells)))
        first = next(filter(None, cells))
        is_total = first.lower() in SUMMARY_ROWS and column_key(header.names[cells.index(first)]) in labels
        if not is_total and not first.startswith("# "):
            yield line, cells


def _result(place: Place) -> Result:
    result = Result(FORMAT)
    result.run.suite, result.run.revision, result.run.started_at = place.suite, place.revision, place.time
    result.run.parameters = {"branch": place.branch} if place.branch else {}
    result.run.environment = {"name": place.environment} if place.environment else {}
    return result


class _RowReader:
    def __init__(self, columns: Columns, separator: str) -> None:
        self._columns, self._separator = columns, separator
        self._decimal = decimal_mark(chain.from_iterable(map(columns.cells, columns.values)))
        self._day_first = day_comes_first(columns.cells(columns.roles["time"])) if "time" in columns.roles else None
        self._place_cells = columns.getter(*Place._fields)
        self._other_cells = columns.getter("status", "unit", "better")
        self._place = cache(self._read_place)
        # People often give a metric's unit in its first row only.
        self._units: dict[str, str] = {}

    def read(self, cells: list[str]) -> tuple[Place, str, list[Metric], str | None] | None:
        """A row's place, the name of its case, its metrics and its error. A gap has no metrics; a remark is None."""
        columns = self._columns
        status_cell, unit_cell, better_cell = self._other_cells(cells)
        status = read_status(status_cell)
        counted = columns.values if status == "ok" else ()
        values = [(at, value) for at in counted if (value := self._number(cells, at)) is not None]
        name = " ".join([cells[at] for at in columns.naming]).strip()
        if unit_cell:
            self._units[name.lower()] = unit_cell
        if not values and status != "failed" and not self._is_gap(cells):
            return None
        place = self._place(*self._place_cells(cells))
        if columns.is_long and values and not name:
            raise BadInputError("it names no metric. Fill one in, or delete the row.")
        unit, better = self._units.get(name.lower()), read_direction(better_cell)
        setting = self._setting(cells) if columns.parameters else ""
        metrics = [Metric(self._name(name, at) + setting, value, unit, better) for at, value in values]
        case = name + setting
        error = f"The file marks {case.strip() or 'this run'} as failed." if status == "failed" else None
        return place, case, metrics, error

    def _read_place(self, suite: str, revision: str, time: str, branch: str, environment: str) -> Place:
        moment = read_time(None if time.lower() in MISSING else time, self._day_first)
        if not revision and not moment and {"revision", "time"} & self._columns.roles.keys():
            raise BadInputError("it has neither a revision nor a time. Fill one in, or delete the row.")
        return Place(suite, revision, moment, branch, environment)

    def _is_gap(self, cells: list[str]) -> bool:
        """Whether a row without values is a run that measured nothing, and not a remark or a date yet to come."""
        _, revision, time, _, _ = self._place_cells(cells)
        says_missing = any(cells[at] for at in self._columns.values)
        return bool(_REVISION.fullmatch(revision)) or (says_missing and time[:1].isdigit())

    def _setting(self, cells: list[str]) -> str:
        return "".join(f" {name}={cells[at]}" for at, name in self._columns.parameters.items() if cells[at])

    def _name(self, name: str, at: int) -> str:
        return name if self._columns.is_long else f"{name} {self._columns.names[at]}".lstrip()

    def _number(self, cells: list[str], at: int) -> float | None:
        try:
            return read_number(cells[at], self._decimal, self._separator)
        except ValueError:
            raise BadInputError(
                f"{cells[at][:60]!r} under {self._columns.names[at]!r} is not a number like "
                f"1234{self._decimal or '.'}5. Correct it, or leave the cell empty."
            ) from None
