"""Times as tools write them and people type them. A time without a zone is taken as UTC."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from dateutil import parser

from perf_assets.errors import BadInputError

_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?\d\d")
_SHORT_YEAR = re.compile(r"\d\d-\d\d-\d\d(?!\d)")
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3}){0,3}(?:\.\d+)?")
_DAY_NUMBER = re.compile(r"\d{5}(?:[.,]\d+)?")
_DEFAULTS = datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC)
_HINT = "Write times like 2024-03-31 14:00:00."


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """What a column shows of dates like 01/02/2024; None if it does not settle the matter."""
    for found in filter(None, map(_DAY_AND_MONTH.match, texts)):
        if int(found[1]) > 12 or int(found[3]) > 12 or found[2] == ".":
            return int(found[3]) <= 12
    return None


def read_time(text: str | None, day_first: bool | None = None) -> datetime | None:
    if not text:
        return None
    moment = _parse(text, day_comes_first([text]) if day_first is None else day_first)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _parse(text: str, day_first: bool | None) -> datetime:
    if found := _UNIX_TIME.fullmatch(text):
        finer_digits = len(text.partition(".")[0]) - len(found[1])
        return datetime.fromtimestamp(float(text) / 10**finer_digits, UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if _DAY_NUMBER.fullmatch(text):
        raise BadInputError(f"{text[:60]!r} looks like a spreadsheet's count of days. Format the column as dates.")
    if _SHORT_YEAR.match(text):
        raise BadInputError(f"{text[:60]!r} could have its year first or last. {_HINT}")
    found = _DAY_AND_MONTH.match(text)
    if found and day_first is None and int(found[1]) != int(found[3]):
        raise BadInputError(f"{text!r} could have its day or its month first. {_HINT}")
    with suppress(ValueError, OverflowError):
        # What is left out comes from the default, so two defaults show whether the date is whole.
        options: dict[str, Any] = {"dayfirst": bool(found and day_first), "tzinfos": lambda _name, offset: offset}
        moments = {parser.parse(text[:100], default=default, **options) for default in _DEFAULTS}
        moment: datetime = moments.pop()
        if not moments and not (found and day_first is not None and moment.day != int(found[1 if day_first else 3])):
            return moment
    raise BadInputError(f"{text[:60]!r} is not a date. {_HINT}")
