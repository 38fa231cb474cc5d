"""The rows of a CSV file below its header."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

from perf_assets.delimited import Header
from perf_assets.errors import BadInputError

SUMMARY_ROWS = frozenset({"total", "totals", "grand total", "sum", "average", "mean", "median"})

Row = tuple[int, list[str]]
"""Its line number and its cells."""


def column_key(name: str) -> str:
    """The same for `Commit hash`, `commit-hash` and `commit_hash`."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def rows_below(text: str, header: Header) -> Iterator[Row]:
    """Leaves out empty rows, and the header where files were joined."""
    lines = islice(io.StringIO(text, newline=None), header.lines_above, None)
    # The added line reads as an empty row, unless an open quote has swallowed it along with the rows before.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=header.separator, skipinitialspace=True)
    start = next_start = header.lines_above + 1
    row: list[str] = []
    try:
        for row in reader:
            start, next_start = next_start, header.lines_above + reader.line_num + 1
            cells = [cell.strip().replace("\N{NO-BREAK SPACE}", " ") for cell in row]
            if any(cells) and cells != header.names:
                yield start, cells
    except csv.Error as error:
        raise BadInputError(f"line {next_start}: {error}. Is a quote left open?") from None
    if row:
        raise BadInputError(f"line {start}: a quote is left open. Close it, or delete it.")


def at_line(line: int, error: BadInputError) -> BadInputError:
    return BadInputError(f"line {line}: {error}")
