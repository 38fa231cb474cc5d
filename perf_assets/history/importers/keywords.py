"""The words that people put in a table's columns `better` and `status`."""

from functools import lru_cache
from typing import Literal

from perf_assets.benchmarks.model import Better
from perf_assets.errors import BadInputError
from perf_assets.history.importers.numbers import MISSING
from perf_assets.history.importers.sheet import column_key

Status = Literal["ok", "failed", "skipped"]

DIRECTIONS: dict[str, Better] = {"lower": "lower", "smaller": "lower", "higher": "higher", "bigger": "higher"}
_WORDS: dict[Status, str] = {
    "ok": "ok pass passed success successful succeeded complete completed done finished true yes",
    "failed": "fail failed failure error crash crashed killed timeout timed_out false no",
    "skipped": "skip skipped cancelled canceled aborted running pending",
}
STATUSES = {word: status for status, words in _WORDS.items() for word in words.split()}


@lru_cache
def read_direction(cell: str) -> Better | None:
    if (word := cell.lower()) in MISSING or word == "neither":
        return None
    if not (better := DIRECTIONS.get(column_key(word).removesuffix("_is_better"))):
        raise BadInputError(f"{cell[:60]!r} is no direction. Write lower or higher, or leave the cell empty.")
    return better


@lru_cache
def read_status(cell: str) -> Status:
    if cell.lower() in MISSING:
        return "ok"
    if not (status := STATUSES.get(column_key(cell))):
        raise BadInputError(f"{cell[:60]!r} is no status. Write ok, failed or skipped, or head the column `note`.")
    return status
