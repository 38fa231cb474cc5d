"""Finds the table in a CSV file as people save it: any usual separator, with titles or empty rows above."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

SEPARATORS = ",;\t|"
MOST_LINES_ABOVE_HEADER = 50


class Header(NamedTuple):
    names: list[str]
    """Without surrounding spaces."""
    separator: str
    lines_above: int


def column_key(heading: str) -> str:
    """The same for `Commit hash`, `commit-hash` and `commit_hash`."""
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> Header | None:
    """The first line that `is_header` accepts. Decode with `utf-8-sig`, which drops a byte-order mark.

    Each line is sniffed alone, because decimal commas in the rows below would mislead the sniffer.
    """
    for number, line in enumerate(islice(io.StringIO(text, newline=None), MOST_LINES_ABOVE_HEADER + 1)):
        try:
            separator = csv.Sniffer().sniff(line[:2000].replace(" ", "").rstrip("\n"), SEPARATORS).delimiter
            names = [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        except csv.Error:
            continue
        if is_header(names):
            return Header(names, separator, number)
    return None
