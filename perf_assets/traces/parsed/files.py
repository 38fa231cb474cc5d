"""A parsed file's footer, which says what the file holds and where."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Literal

import xxhash

from perf_assets.errors import RunFailedError
from perf_assets.traces.kinds import PARSER_VERSION

Key = Literal["machine", "job", "task"]

_MAGIC = b"PAROWS01"
_TRAILER_BYTES = 24


class DamagedRowsError(RunFailedError):
    """Its argument is the parsed file, which is cut short, missing, or fails a checksum."""

    def __str__(self) -> str:
        return f"{self.args[0]} is damaged. `perf-assets trace` makes it again from its shard."


@dataclass(frozen=True)
class Segment:
    key: Key
    """What its rows are split by. Rows without a machine are split by job."""
    rows: int
    blocks: int
    index_offset: int


@dataclass(frozen=True)
class ParsedFile:
    kind: str
    fields: tuple[str, ...]
    segments: tuple[Segment, ...]
    rows_hash: str
    """Equal for equal rows, in whatever order and format they came."""
    absent: tuple[str, ...] = ()
    """The optional columns that the shard lacks."""
    parser_version: str = PARSER_VERSION

    @property
    def rows(self) -> int:
        return sum(segment.rows for segment in self.segments)

    @property
    def is_current(self) -> bool:
        return self.parser_version == PARSER_VERSION


def write_footer(file: IO[bytes], parsed: ParsedFile) -> None:
    footer = json.dumps(asdict(parsed)).encode()
    file.write(footer + len(footer).to_bytes(8, "little") + xxhash.xxh3_64_digest(footer) + _MAGIC)


def describe(path: Path) -> ParsedFile | None:
    """The footer, or None if the file is missing or its end is damaged. Blocks are checked when they are read."""
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return None
    with file:
        end = file.seek(max(file.seek(0, os.SEEK_END) - _TRAILER_BYTES, 0))
        trailer = file.read()
        length = int.from_bytes(trailer[:8], "little")
        if trailer[16:] != _MAGIC or length > end:
            return None
        file.seek(end - length)
        footer = file.read(length)
    if xxhash.xxh3_64_digest(footer) != trailer[8:16]:
        return None
    facts = json.loads(footer)
    facts["segments"] = tuple(Segment(**segment) for segment in facts["segments"])
    facts["fields"], facts["absent"] = tuple(facts["fields"]), tuple(facts["absent"])
    return ParsedFile(**facts)


def first_parsers_file(path: Path) -> Path:
    """Where parser 1 kept the same rows, as Parquet."""
    return path.with_suffix(".parquet")
