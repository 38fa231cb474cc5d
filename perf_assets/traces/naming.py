"""What a file's path says about it: its cell, its table and its number."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from perf_assets.errors import BadInputError
from perf_assets.traces.kinds import KINDS_BY_TABLE

OTHER_TABLES = ("machine_attributes", "task_constraints")
FORMATS = {"parquet": "parquet", "json": "json", "jsonl": "json", "ndjson": "json", "csv": "csv", "tsv": "csv"}
"""By suffix."""
GOOGLES_PREFIX = "clusterdata_2019_"
PATHS_NAMED = 3

_TABLE = re.compile("|".join(table.replace("_", "[-_ ]") for table in (*KINDS_BY_TABLE, *OTHER_TABLES)), re.IGNORECASE)
_SUFFIX = re.compile(rf"\.({'|'.join(FORMATS)})\b", re.IGNORECASE)
_GOOGLES_NUMBER = re.compile(r"part-(\d{5})-of-(\d{5})|(?<!\d)(0{7}\d{5})(?!\d)")
_COMPANION = re.compile(r"(.*[._])?schema\.(csv|json)|.*\.(md5|sha\d*|crc)", re.IGNORECASE)


class ShardName(NamedTuple):
    table: str | None
    format: str | None
    """By the suffix. The parser goes by the content."""
    number: tuple[int, ...]
    """Tells the shard from the others of its table. A date or a job's id has several parts, and a lone file none."""
    is_googles: bool
    """Whether it is numbered as Google does, from 0 and without gaps."""
    shard_count: int | None
    """How many shards the table has, which the names of 2011 say."""

    @property
    def kind(self) -> str | None:
        return KINDS_BY_TABLE[self.table].name if self.table in KINDS_BY_TABLE else None


@lru_cache(maxsize=1 << 17)
def shard_name(path: str) -> ShardName:
    """The table is in the file's name, else in a folder's, as in `task_events/part-00000-of-00500.csv.gz`."""
    *folders, name = path.split("/")
    in_name = _TABLE.search(name)
    found = in_name or next(filter(None, map(_TABLE.fullmatch, reversed(folders[-2:]))), None)
    table = re.sub("[- ]", "_", found[0].lower()) if found else None
    suffix = _SUFFIX.search(name)
    file_format = FORMATS[suffix[1].lower()] if suffix else None
    if googles := _GOOGLES_NUMBER.search(name):
        count = int(googles[2]) if googles[2] else None
        return ShardName(table, file_format, (int(googles[1] or googles[3]),), True, count)
    label = name[in_name.end() if in_name else 0 : suffix.start() if suffix else None]
    # What follows a space or a bracket marks a copy, as in `instance_events (1).csv`.
    digits = re.findall(r"\d+", re.split(r"[ (]", label)[0])
    return ShardName(table, file_format, tuple(map(int, digits)), False, None)


def may_be_shard(path: str) -> bool:
    """Whether the name has a table that is read, a shard's suffix or a shard's number. Other files stay unopened."""
    shard, name = shard_name(path), path.rpartition("/")[2]
    if shard.table in OTHER_TABLES or _COMPANION.fullmatch(name):
        return False
    return bool(shard.format or shard.is_googles or _TABLE.search(name))


def cell_of(path: str) -> str:
    """The cell of a file, by its path as `trace_files` has it.

    That is the name's prefix, as in `a_machine_events.csv`; else its folder directly under the data folder's `traces/`;
    and elsewhere the nearest folder that is not named for a table or a format.
    """
    *folders, name = path.split("/")
    before_table = name[: found.start()] if (found := _TABLE.search(name)) else ""
    if before_table.endswith("_") and before_table.strip("_"):
        cell = before_table.removesuffix("_")
    elif folders[:1] == ["traces"]:
        cell = folders[1] if folders[1:] and not _TABLE.fullmatch(folders[1]) else "traces"
    else:
        named = (folder for folder in reversed(folders) if folder and folder.lower() not in FORMATS)
        cell = next((folder for folder in named if not _TABLE.fullmatch(folder)), "traces")
    return unicodedata.normalize("NFC", cell.removeprefix(GOOGLES_PREFIX) or cell)


def check_cell(cell: str) -> str:
    """The name in its composed Unicode form, if it can be the key of a Dagster partition."""
    if not cell.strip() or "..." in cell or not cell.isprintable() or len(cell) > 200:
        raise BadInputError(
            f"{cell[:200]!r} cannot name a cell: use 1 to 200 printable characters, without three dots in a row. "
            "Rename the folder, or give --cell."
        )
    return unicodedata.normalize("NFC", cell)


def parse_shards(text: str) -> list[range]:
    """`0-9,15` as ranges, both ends included."""
    ranges = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,12})\s*(?:-\s*(\d{1,12})\s*)?", part)
        if not match or not (numbers := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise BadInputError(f"{text!r} is not a choice of shards. Write numbers and rising ranges, as in 0-9,15.")
        ranges.append(numbers)
    return ranges


def is_chosen(shard: ShardName, ranges: Sequence[range]) -> bool:
    """No ranges choose all. The machines always come whole, since no part of a cell makes sense without them."""
    if not ranges or not shard.number or shard.table == "machine_events":
        return True
    return any(shard.number[0] in numbers for numbers in ranges)


def named_paths(paths: list[str]) -> str:
    more = f" and {len(paths) - PATHS_NAMED:,} more" if len(paths) > PATHS_NAMED else ""
    return ", ".join(paths[:PATHS_NAMED]) + more
