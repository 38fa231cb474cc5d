"""Lists the files in a folder that people drop things into. Only stats them, so that sensors stay quick."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from perf_assets.text import digest

SETTLE_S = 5
# Dagster looks at its sensors every 5 s. One that asks for 5 s between looks is passed over every other time.
LEAST_PAUSE_S = 3
UNFINISHED_SUFFIXES = (".tmp", ".part", ".partial", ".crdownload", ".gstmp", "~")
HIDDEN_PREFIXES = (".", "~$", "__MACOSX", "lost+found")
PYTEST_BENCHMARK_FOLDER = ".benchmarks"


class Found(NamedTuple):
    path: str
    size: int
    modified_ns: int
    changed_ns: int
    """Unlike the modification time, this follows a copy that preserves dates."""
    readable: bool = True

    @classmethod
    def at(cls, path: str) -> "Found":
        status = os.stat(path)  # noqa: PTH116 - Path objects triple the cost of a scan
        return cls(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    @classmethod
    def unreadable(cls, path: str) -> "Found":
        return cls(path, 0, 0, 0, readable=False)

    @property
    def settled(self) -> bool:
        """False while the file may still be being copied."""
        return abs(time.time() - self.changed_ns / 1e9) >= SETTLE_S


def scan(path: Path) -> list[Found]:
    """A file, or the files below a folder, links followed. Leaves out hidden files and unfinished downloads.

    An entry that cannot be looked into is listed too, so that whoever opens it reports the cause and goes on.
    """
    return [Found.at(str(path))] if path.is_file() else sorted(_below(str(path), frozenset()))


def _below(folder: str, ancestors: frozenset[str]) -> Iterator[Found]:
    real = os.path.realpath(folder)
    if real in ancestors:
        return
    try:
        entries = list(os.scandir(folder))
    except FileNotFoundError:
        return
    except PermissionError:
        yield Found.unreadable(folder)
        return
    for entry in entries:
        is_hidden = entry.name.startswith(HIDDEN_PREFIXES) and entry.name != PYTEST_BENCHMARK_FOLDER
        if is_hidden or entry.name.endswith(UNFINISHED_SUFFIXES):
            continue
        try:
            if entry.is_dir():
                yield from _below(entry.path, ancestors | {real})
            elif entry.is_file():
                yield Found.at(entry.path)
        except FileNotFoundError:
            continue
        except OSError:
            yield Found.unreadable(entry.path)


def signature(files: Iterable[Found]) -> str:
    """Changes when a file is added, changed or removed."""
    return digest(repr(list(files)))
