"""The rows of a CSV file below its header."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from perf_assets.delimited import Header
from perf_assets.errors import BadInputError

SUMMARY_ROWS = frozenset({"total", "totals", "grand total", "sum", "average", "mean", "median"})


def column_key(name: str) -> str:
    """The same for `Commit hash`, `commit-hash` and `commit_hash`."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def rows_below(text: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells. Leaves out empty rows, and the header where files were joined."""
    lines = islice(io.StringIO(text, newline=None), header.lines_above, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip().replace("\N{NO-BREAK SPACE}", " ") for cell in row]
            if any(cells) and cells != header.names:
                yield header.lines_above + reader.line_num, cells
    except csv.Error as error:
        raise BadInputError(f"line {header.lines_above + reader.line_num}: {error}. Is a quote left open?") from None


@contextmanager
def at_line(line: int) -> Iterator[None]:
    try:
        yield
    except BadInputError as error:
        raise BadInputError(f"line {line}: {error}") from None
