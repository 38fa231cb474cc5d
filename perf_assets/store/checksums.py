"""Finds the files of a publication, or of an index segment, that are no longer as they were written."""

import json
import os
from functools import lru_cache
from pathlib import Path

import xxhash

CHECKSUMS = "checksums.json"
PARQUET_MAGIC = b"PAR1"


def checksum(file: Path) -> str:
    state = file.stat()
    return _checksum(file, state.st_size, state.st_mtime_ns)


@lru_cache(maxsize=100_000)
def _checksum(file: Path, _size: int, _modified_ns: int) -> str:
    digest = xxhash.xxh3_64()
    with file.open("rb", buffering=0) as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def matches(file: Path, expected: str) -> bool:
    try:
        return checksum(file) == expected
    except OSError:
        return False


def write_checksums(folder: Path) -> None:
    (folder / CHECKSUMS).write_text(json.dumps({file.name: checksum(file) for file in folder.iterdir()}))


def check_parquet_files(folder: Path) -> dict[Path, bool]:
    """Each Parquet file that the folder should have, and whether it is whole."""
    try:
        expected = json.loads((folder / CHECKSUMS).read_bytes())
    except (OSError, ValueError):
        # The first release wrote no checksums.
        return {file: _ends_as_parquet(file) for file in folder.glob("[!.]*.parquet")}
    return {folder / name: matches(folder / name, digest) for name, digest in expected.items()}


def _ends_as_parquet(file: Path) -> bool:
    try:
        with file.open("rb") as stream:
            stream.seek(-len(PARQUET_MAGIC), os.SEEK_END)
            return stream.read() == PARQUET_MAGIC and stream.tell() > 2 * len(PARQUET_MAGIC)
    except OSError:
        return False
