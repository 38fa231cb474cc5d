"""The words that people put in a table's columns `better` and `status`."""

import re
from functools import lru_cache
from typing import Literal

from perf_assets.benchmarks.model import Better
from perf_assets.errors import BadInputError
from perf_assets.history.importers.numbers import MISSING
from perf_assets.history.importers.sheet import column_key

Status = Literal["ok", "failed", "skipped"]

DIRECTIONS: dict[str, Better] = {"lower": "lower", "smaller": "lower", "higher": "higher", "bigger": "higher"}
_WORDS: dict[Status, str] = {
    "ok": "ok pass passed success successful succeeded complete completed done finished true yes y ✓ ✔ ✅",
    "failed": "fail failed failure error crash crashed killed timeout timed_out unstable not_ok false no n ✗ ✘ ❌",
    "skipped": "skip skipped cancelled canceled aborted running pending not_run not_built",
}
_STATUSES = {word: status for status, words in _WORDS.items() for word in words.split()}


@lru_cache
def read_direction(cell: str) -> Better | None:
    if (word := cell.lower()) in MISSING or word == "neither":
        return None
    if not (better := DIRECTIONS.get(column_key(word).removesuffix("_is_better"))):
        raise BadInputError(f"{cell[:60]!r} is no direction. Write lower or higher, or leave the cell empty.")
    return better


def status_of(cell: str) -> Status | None:
    """A remark may follow the word, as in `failed (out of memory)`."""
    word = re.split(r"[(:,;]| - ", cell)[0]
    return _STATUSES.get(column_key(word) or word[:1])


@lru_cache
def read_status(cell: str) -> Status:
    if cell.lower() in MISSING:
        return "ok"
    if not (status := status_of(cell)):
        raise BadInputError(f"{cell[:60]!r} is no status. Write ok, failed or skipped, or head the column `note`.")
    return status
