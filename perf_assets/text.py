"""Keeps users' text as text in file names, SQL, spreadsheets and Markdown."""

import csv
import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from typing import TextIO
from unicodedata import normalize


def digest(text: str) -> str:
    """A short, stable name for `text`."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def as_stored(name: str, stored: Collection[str | None]) -> str:
    """The one of `stored` that is `name` in any Unicode form, else `name` composed, as new names are stored."""
    composed = normalize("NFC", name)
    alike = (each for each in stored if each and normalize("NFC", each) == composed)
    return name if name in stored else next(alike, composed)


def file_stem(name: str) -> str:
    """`name` itself where that is safe as a file name; otherwise a safe stand-in that no other name shares."""
    if re.fullmatch(r"[A-Za-z0-9][\w.-]{0,79}", name, re.ASCII):
        return name
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:60] or "name"
    return f"{readable}+{digest(name)}"


def sql_literal(text: object) -> str:
    """For the places where DuckDB takes no parameter: views, ATTACH, COPY and comments."""
    return "'" + str(text).replace("'", "''") + "'"


def sql_name(name: str) -> str:
    """A quoted name of a table or column."""
    return '"' + name.replace('"', '""') + '"'


def write_csv(out: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]], separator: str = ",") -> None:
    """CSV in which no text cell is taken for a formula by a spreadsheet."""
    writer = csv.writer(out, delimiter=separator, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)


def markdown_text(value: object) -> str:
    """Escaped for a Markdown paragraph or table cell. Underscores inside a word are plain text already."""
    text = " ".join(printable(str(value)).split())
    return re.sub(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join("" if cell is None else markdown_text(cell) for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
