"""Numbers as spreadsheets save them, with a decimal point or a decimal comma, and perhaps grouped digits."""

import math
import re
from collections.abc import Iterable

from perf_assets.errors import BadInputError

MISSING = frozenset({"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "na", "n/a", "#n/a", "nan", "null", "none"})
_TIDY = str.maketrans("\N{MINUS SIGN}", "-", " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}")
_SPELLINGS = {
    decimal: re.compile(rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|\d*)(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?")
    for decimal, group in (".,", ",.")
}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """From the first cell that can be read in one way only; None where 1,234 or 1.234 stays ambiguous."""
    for cell in cells:
        if "." in cell or "," in cell:
            possible = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell.translate(_TIDY))]
            if len(possible) == 1:
                return possible[0]
    return None


def read_number(cell: str, decimal: str | None, separator: str) -> float | None:
    """None for a missing value. Raises `ValueError` for text."""
    if cell.lower() in MISSING:
        return None
    if "," in cell or (decimal != "." and "." in cell) or not cell.isascii() or " " in cell or "'" in cell:
        cell = _plain(cell, decimal, separator)
    return value if math.isfinite(value := float(cell)) else None


def _plain(cell: str, decimal: str | None, separator: str) -> str:
    text = cell.translate(_TIDY)
    if not _SPELLINGS[decimal or "."].fullmatch(text):
        raise ValueError(cell)
    # Semicolons come from the countries that group digits with points.
    if decimal is None and ("," in text or ("." in text and separator == ";")):
        raise BadInputError(
            f"{cell!r} could have decimals or grouped thousands. Save the file with commas between cells, "
            "decimal points and no grouping."
        )
    return text.replace(".", "").replace(",", ".") if decimal == "," else text.replace(",", "")
