"""Tells from a file's first rows which table it holds, and where the fields are."""

import csv
import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Literal

import pyarrow.parquet as pq

from perf_assets.delimited import column_key, find_header
from perf_assets.traces.kinds import (
    ALLOC_FIELDS,
    COLLECTIONS,
    EVENTS,
    KINDS_BY_TABLE,
    MACHINES,
    OPTIONAL_FIELDS,
    USAGE,
    Kind,
)
from perf_assets.traces.reading.source import (
    NotAShardError,
    UnreadableShardError,
    as_corrupt_parquet,
    line_blocks,
    unpacked_ratio,
)

SAMPLE_BYTES = 1 << 20
_NEXT_OBJECT = re.compile(r"[\s\[,]*(?=\{)")

_TASK_USAGE = "start_time end_time collection_id instance_index machine_id cpu memory"
HEADERLESS = {
    # Table and number of columns: the year, and the leading columns.
    ("task_events", 13): (
        2011,
        "time - collection_id instance_index machine_id type - scheduling_class priority cpu memory",
    ),
    ("task_usage", 19): (2011, _TASK_USAGE),
    ("task_usage", 20): (2011, _TASK_USAGE),
    ("machine_events", 6): (2011, "time machine_id type - cpu memory"),
    ("job_events", 8): (2011, "time - collection_id type - scheduling_class"),
    ("instance_usage", 38): (2019, f"{' '.join(USAGE.integers)} cpu memory"),
}


@dataclass(frozen=True)
class Layout:
    kind: Kind
    format: Literal["json", "csv", "parquet"]
    estimated_rows: int
    year: int = 2019
    columns: Mapping[str, str] = field(default_factory=dict)
    """For CSV and Parquet, the file's column for each field. CSV columns go by their position."""
    separator: str = ","
    width: int = 0
    lines_above: int = 0
    is_array: bool = False
    """For JSON: whether the rows stand in one array, and not one on each line."""
    absent: tuple[str, ...] = ()
    """The optional fields that a self-made export has left out."""


def identify(file: IO[bytes], table: str | None) -> Layout:
    """The layout of an open shard. `table` is the one that its name states, if any."""
    file.seek(0, os.SEEK_END)
    size = file.tell()
    if not size:
        raise UnreadableShardError("it is empty (incomplete download?). Download it again, or remove it.")
    file.seek(0)
    if file.read(4) == b"PAR1":
        return _parquet(file, table)

    blocks = line_blocks(file, SAMPLE_BYTES)
    sample = next(blocks, b"")
    is_whole = len(sample) < SAMPLE_BYTES
    rows = round(sample.count(b"\n") * (1 if is_whole else size * unpacked_ratio(file) / len(sample)))
    text = sample[: 1 << 16].decode("utf-8-sig", errors="replace")
    if "\0" in text:
        error = UnreadableShardError if table else NotAShardError
        raise error("it is neither Parquet nor UTF-8 text, plain or gzipped. Save it as one of those.")
    if re.match(r"\s*(\{|\[\s*[{\]])", text) or (table and not text.strip()):
        return _json(text.lstrip(), table, rows)
    return _csv(text, table, rows)


def _json(text: str, table: str | None, lines: int) -> Layout:
    first_rows, length = _first_objects(text)
    keys = list({key: None for row in first_rows for key in row})
    kind = _kind_of(keys, table)
    if kind.resources and (flat := kind.fields["cpu"]) in keys:
        raise UnreadableShardError(f"it has the key {flat}, where Google's JSON nests. Export it as CSV or Parquet.")
    is_array = text.startswith("[")
    rows = max(lines * len(first_rows) // (text.count("\n", 0, length) + 1), len(first_rows)) if is_array else lines
    # Google leaves out null fields, so only a field that it always writes tells of a column that was not exported.
    absent = [name for name in ALLOC_FIELDS if keys and name in kind.fields and name not in keys]
    return Layout(kind, "json", rows, is_array=is_array, absent=tuple(absent))


def _first_objects(text: str) -> tuple[list[dict[str, object]], int]:
    """The whole objects at the start of JSON lines or of an array, and where they end."""
    objects, end, decoder = [], 0, json.JSONDecoder()
    with suppress(ValueError, RecursionError):
        while start := _NEXT_OBJECT.match(text, end):
            row, end = decoder.raw_decode(text, start.end())
            objects.append(row)
    return objects, end


def _parquet(file: IO[bytes], table: str | None) -> Layout:
    file.seek(-4, os.SEEK_END)
    if file.read(4) != b"PAR1":
        raise UnreadableShardError("the Parquet file has no end (incomplete download?). Download it again.")
    with as_corrupt_parquet():
        metadata = pq.read_metadata(file)
        names = [column.path for column in metadata.schema]
    kind = _kind_of(names, table)
    columns = {name: names[position] for name, position in _positions(kind, names).items()}
    return Layout(kind, "parquet", metadata.num_rows, columns=columns, absent=_absent(kind, columns))


def _csv(text: str, table: str | None, rows: int) -> Layout:
    header = find_header(text, lambda names: _is_header(names) or _is_data(names, table))
    if not header:
        widths = " or ".join(str(width) for known, width in HEADERLESS if known == table)
        if not widths:
            raise (UnreadableShardError if table else NotAShardError)(_NO_FIELDS if table else _UNKNOWN)
        raise UnreadableShardError(f"{_NO_FIELDS[:-1]}, and no rows of {widths} columns.")
    if _is_header(header.names):
        kind, year, lines_above = _kind_of(header.names, table), 2019, header.lines_above + 1
        positions = _positions(kind, header.names)
    else:
        kind, lines_above = KINDS_BY_TABLE[str(table)], _titles(text, header.lines_above, header.separator)
        year, names = HEADERLESS[str(table), _width(header.names, table)]
        positions = {name: position for position, name in enumerate(names.split()) if name != "-"}
    columns = {name: str(position) for name, position in positions.items()}
    absent = _absent(kind, columns) if year == 2019 else ()
    return Layout(kind, "csv", rows, year, columns, header.separator, len(header.names), lines_above, absent=absent)


def _absent(kind: Kind, columns: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(name for name in kind.fields if name not in columns)


def _titles(text: str, first_row: int, separator: str) -> int:
    """How many lines to skip in a file without a header. One that begins with a number is a row, however broken."""
    above = csv.reader(text.splitlines()[:first_row], delimiter=separator)
    return next((number for number, cells in enumerate(above) if cells and cells[0][:1].isdigit()), first_row)


def _is_header(names: list[str]) -> bool:
    return len({"time", "start_time", "type", "collection_id", "instance_index"} & set(map(column_key, names))) >= 2


def _is_data(cells: list[str], table: str | None) -> bool:
    return (table, _width(cells, table)) in HEADERLESS and cells[0][:1].isdigit()


def _width(cells: list[str], table: str | None) -> int:
    """Without the empty cell that a separator at the end of each line makes."""
    return len(cells) - (cells[-1:] == [""] and (table, len(cells)) not in HEADERLESS)


def _positions(kind: Kind, names: list[str]) -> dict[str, int]:
    plain = [column_key(name) for name in names]
    wanted = {name: column_key(dotted) for name, dotted in kind.fields.items()}
    if missing := [kind.fields[name] for name in wanted if wanted[name] not in plain and name not in OPTIONAL_FIELDS]:
        raise UnreadableShardError(f"as {kind.name} it lacks the column {', '.join(missing)}. Export it again.")
    if repeated := [kind.fields[name] for name in wanted if plain.count(wanted[name]) > 1]:
        raise UnreadableShardError(f"it has the column {repeated[0]} twice. Remove one.")
    return {name: plain.index(column) for name, column in wanted.items() if column in plain}


_NO_FIELDS = "it holds no JSON lines and no CSV header with Google's field names."
_UNKNOWN = (
    "it is not a shard of Google's traces: neither its name nor its fields are those of a table that is read "
    f"({', '.join(KINDS_BY_TABLE)})."
)


def _kind_of(names: Iterable[str], table: str | None) -> Kind:
    plain = set(map(column_key, names))
    if "instance_events_type" in plain:
        raise UnreadableShardError(
            "this is the Kaggle sample, which has no machine capacities and no KILL events, so it cannot give "
            "figure 8. Fetch Google's own shards with `perf-assets download`."
        )
    if table:
        return KINDS_BY_TABLE[table]
    for kind in (USAGE, EVENTS, MACHINES, COLLECTIONS):
        if plain >= set(kind.never_empty):
            return kind
    raise NotAShardError(_UNKNOWN)
