"""The rows of a CSV file below its header."""

import csv
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice

from perf_assets.delimited import Header
from perf_assets.errors import BadInputError

SUMMARY_ROWS = frozenset({"total", "totals", "grand total", "sum", "average", "mean", "median"})

Row = tuple[int, list[str]]
"""Its line number and its cells."""


@dataclass(frozen=True)
class Sheet:
    file_name: str
    text: str
    header: Header
    roles: Mapping[str, str] = field(default_factory=dict)
    """What the user said that columns hold, by the key of their heading."""
    repeats: bool = False
    """Whether the user said that rows which come again are repeated runs."""

    def rows(self) -> Iterator[Row]:
        """Leaves out empty rows, and the header where files were joined."""
        header = self.header
        lines = islice(io.StringIO(self.text, newline=None), header.lines_above, None)
        # The added line reads as an empty row, unless an open quote has swallowed it along with the rows before.
        reader = csv.reader(chain(lines, ["\n"]), delimiter=header.separator, skipinitialspace=True)
        start = next_start = header.lines_above + 1
        row: list[str] = []
        try:
            for row in reader:
                start, next_start = next_start, header.lines_above + reader.line_num + 1
                cells = list(map(str.strip, row))
                if any(cells) and cells != header.names:
                    yield start, cells
        except csv.Error as error:
            raise BadInputError(f"line {next_start}: {error}. Is a quote left open?") from None
        if row:
            raise BadInputError(f"line {start}: a quote is left open. Close it, or delete it.")

    def filled_rows(self) -> Iterator[Row]:
        """With a cell under every heading, and an empty one to end. Leaves out comments."""
        width = len(self.header.names)
        for line, cells in self.rows():
            if next(filter(None, cells)).startswith("# "):
                continue
            if any(cells[width:]):
                raise BadInputError(
                    f"line {line} has {len(cells)} cells under {width} headings. "
                    f"Put quotes around a cell that holds {self.header.separator!r}."
                )
            cells.extend([""] * (width + 1 - len(cells)))
            yield line, cells


def at_line(line: int, error: BadInputError) -> BadInputError:
    return BadInputError(f"line {line}: {error}")
