"""Reads one row of a plain CSV."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from perf_assets.benchmarks.model import Better, Metric
from perf_assets.delimited import column_key
from perf_assets.errors import BadInputError
from perf_assets.history.importers.columns import Columns, how_to_say
from perf_assets.history.importers.numbers import MISSING, decimal_mark, read_number
from perf_assets.history.importers.sheet import Row
from perf_assets.history.importers.times import day_comes_first, read_time

DIRECTIONS: dict[str, Better] = {"lower": "lower", "smaller": "lower", "higher": "higher", "bigger": "higher"}
_STATUS_WORDS = {
    "ok": "ok pass passed success successful succeeded complete completed done finished true yes y ✓ ✔ ✅",
    "failed": "fail failed failure error crash crashed killed timeout timed_out unstable not_ok false no n ✗ ✘ ❌",
    "skipped": "skip skipped cancelled canceled aborted running pending not_run not_built",
}
STATUSES = {word: status for status, words in _STATUS_WORDS.items() for word in words.split()}
_REVISION = re.compile(r"\S*\d\S*")
_FRACTION = re.compile(r"\d*[.,]\d*[1-9]\d*")


class Labels(NamedTuple):
    """What the rows of one run share."""

    suite: str
    revision: str
    branch: str
    environment: str


class Entry(NamedTuple):
    """What one row says."""

    line: int
    labels: Labels
    time: datetime | None
    case: str
    """Its name and parameters."""
    repetition: str
    """Its cells in the columns that number runs."""
    metrics: list[Metric]
    failed: bool


class RowReader:
    def __init__(self, columns: Columns, rows: Sequence[Row], separator: str) -> None:
        def cells(at: int) -> Iterator[str]:
            return (row[at] for _, row in rows)

        self._columns, self._separator = columns, separator
        self._decimal = decimal_mark(chain.from_iterable(map(cells, columns.measured)))
        self._day_first = day_comes_first(cells(columns.at("time")))
        self._label_cells = itemgetter(*map(columns.at, (*Labels._fields, "time")), columns.time_of_day)
        self._other_cells = itemgetter(*map(columns.at, ("status", "unit", "better")))
        self._suffixes = {at: f" {columns.headings[at]}" for at in columns.measured}
        if columns.is_long:
            self._suffixes[columns.at("value")] = ""
        self._labels, self._status = cache(self._read_labels), cache(self._read_status)
        # People often give a metric's unit in its first row only.
        self._units: dict[str, str] = {}

    def read(self, line: int, cells: list[str]) -> Entry | None:
        """None for a remark. A gap is an entry without metrics."""
        columns = self._columns
        status_cell, unit_cell, better_cell = self._other_cells(cells)
        status = self._status(status_cell)
        counted = columns.measured if status == "ok" else ()
        values = [(at, value) for at in counted if (value := self._number(cells, at)) is not None]
        name = " ".join([cells[at] for at in columns.names]).strip()
        if unit_cell:
            self._units[name] = unit_cell
        if not values and status != "failed" and not self._is_gap(cells):
            return None
        labels, time = self._labels(*self._label_cells(cells))
        if columns.is_long and values and not name:
            raise BadInputError("it names no metric. Fill one in, or delete the row.")
        unit, better = self._units.get(name), _read_direction(better_cell)
        setting = "".join([f" {parameter}={cells[at]}" for at, parameter in columns.parameters.items() if cells[at]])
        metrics = [Metric((name + self._suffixes[at]).lstrip() + setting, value, unit, better) for at, value in values]
        return Entry(line, labels, time, name + setting, self._repetition(cells), metrics, status == "failed")

    def _read_labels(self, *cells: str) -> tuple[Labels, datetime | None]:
        *names, date, time_of_day = cells
        labels, columns = Labels(*names), self._columns
        if time_of_day and ":" not in time_of_day:
            raise self._misfit(time_of_day, columns.time_of_day, "is no time of day like 14:00", "metric")
        try:
            time = read_time(None if date.lower() in MISSING else f"{date} {time_of_day}".strip(), self._day_first)
        except BadInputError as fault:
            advice = how_to_say(columns.headings[columns.at("time")], "metric")
            raise BadInputError(f"{fault} If the column was measured, pass {advice}.") from None
        if not labels.revision and not time and (columns.having["revision"] or columns.having["time"]):
            raise BadInputError("it has neither a revision nor a time. Fill one in, or delete the row.")
        return labels, time

    def _read_status(self, cell: str) -> str:
        at = self._columns.at("status")
        if cell.lower() in MISSING:
            return "ok"
        if self._columns.keys[at] == "success" and cell in ("0", "1"):
            return "ok" if cell == "1" else "failed"
        # A remark may follow the word, as in `failed (out of memory)`.
        word = re.split(r"[(:,;]| - ", cell)[0]
        if not (status := STATUSES.get(column_key(word) or word[:1])):
            raise self._misfit(cell, at, "is no status, such as ok, failed or skipped", "metric", "ignore")
        return status

    def _repetition(self, cells: list[str]) -> str:
        repetition = ""
        for at in self._columns.having["run"]:
            if _FRACTION.fullmatch(cells[at]):
                raise self._misfit(cells[at], at, "is not the number of a run", "metric")
            repetition += f"{cells[at]} "
        return repetition

    def _is_gap(self, cells: list[str]) -> bool:
        """Whether a row without values is a run that measured nothing, and not a remark or a date yet to come."""
        revision, time = cells[self._columns.at("revision")], cells[self._columns.at("time")]
        says_missing = any(cells[at] for at in self._columns.measured)
        return bool(_REVISION.fullmatch(revision)) or (says_missing and time[:1].isdigit())

    def _number(self, cells: list[str], at: int) -> float | None:
        try:
            return read_number(cells[at], self._decimal, self._separator)
        except ValueError:
            fault = f"is not a number like 1234{self._decimal or '.'}5"
            raise self._misfit(cells[at], at, fault, "param", "ignore") from None

    def _misfit(self, cell: str, at: int, fault: str, *roles: str) -> BadInputError:
        heading = self._columns.headings[at]
        return BadInputError(
            f"{cell[:60]!r} under {heading!r} {fault}. Correct it, or say what the column holds: "
            f"{how_to_say(heading, *roles)}."
        )


@cache
def _read_direction(cell: str) -> Better | None:
    if (word := cell.lower()) in MISSING or word == "neither":
        return None
    if not (better := DIRECTIONS.get(column_key(word).removesuffix("_is_better"))):
        raise BadInputError(f"{cell[:60]!r} is no direction. Write lower or higher, or leave the cell empty.")
    return better
