"""Results on standard output, or in a file."""

import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import click

from perf_assets.errors import BadInputError
from perf_assets.text import printable, write_csv

# Aligning columns needs every row in memory, and a view over a real cell has billions.
MOST_TABLE_ROWS = 100_000

Command = TypeVar("Command", bound=Callable[..., Any])


def format_option(command: Command) -> Command:
    formats = click.Choice(["table", "csv", "json"])
    return click.option("--format", "output_format", type=formats, default="table", help="How to print rows.")(command)


def output_option(command: Command) -> Command:
    file = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
    return click.option("--output", "-o", type=file, help="The file to write; - for standard output.")(command)


def write_output(output: Path, content: str) -> None:
    from perf_assets.store.files import write_atomically

    if str(output) == "-":
        print(content, end="", flush=True)
        return
    if output.exists() and not output.is_file():
        output.write_text(content)
    else:
        write_atomically(output.resolve(), content)
    click.echo(f"Wrote {output}", err=True)


def print_rows(header: Sequence[str], rows: Iterable[Sequence[Any]], output_format: str = "table") -> None:
    if output_format == "csv":
        write_csv(sys.stdout, header, rows)
    elif output_format == "json":
        _write_json(header, rows)
    else:
        shown = list(islice(rows, MOST_TABLE_ROWS + 1))
        sys.stdout.write(_aligned(header, shown[:MOST_TABLE_ROWS]))
        if len(shown) > MOST_TABLE_ROWS:
            raise BadInputError(f"These are the first {MOST_TABLE_ROWS:,} rows. For all of them, give --format csv.")
    # Now, so that a failure gives a message, and rows come before the messages that follow them.
    sys.stdout.flush()


def _write_json(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    import msgspec

    encoder = msgspec.json.Encoder(enc_hook=str, decimal_format="number")
    sys.stdout.write("[")
    for number, row in enumerate(rows):
        sys.stdout.write(",\n " * bool(number) + encoder.encode(dict(zip(header, row, strict=True))).decode())
    sys.stdout.write("]\n")


def _aligned(header: Sequence[str], rows: list[Sequence[Any]]) -> str:
    """Never wraps or shortens a cell, so that ids and hashes can be copied."""
    columns = []
    for name, *cells in zip(header, *rows, strict=True):
        title, *texts = map(_cell_text, [name, *cells])
        width = max(map(len, [title, *texts]))
        align = str.ljust if any(isinstance(cell, str) for cell in cells) else str.rjust
        columns.append([align(text, width) for text in (title, "─" * width, *texts)])
    return "".join("  ".join(line).rstrip() + "\n" for line in zip(*columns, strict=True))


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.6g}" if abs(cell) < 1e6 else f"{cell:.0f}"
    return "" if cell is None else printable(str(cell)).replace("\n", " ")
