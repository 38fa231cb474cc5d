"""What runs on an executor. It imports no library, so that it can name one that is missing there."""

import os
import pickle
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from perf_assets.errors import BadInputError, PerfAssetsError, RunFailedError

Sighting = tuple[int, int] | None
"""A file's size and time; None if it cannot be opened."""

NEEDS_SHARING = "Driver and executors need a shared file system, mounted at the same path and open to all of them."


@dataclass(frozen=True)
class Task:
    number: int
    item: bytes
    source: Path | None
    """The shard that it reads, which may lie outside the data folder."""


@dataclass(frozen=True)
class Outcome:
    number: int
    host: str
    source: Sighting
    result: Any = None
    error: PerfAssetsError | None = None


def run_task(function: bytes, markers: Sequence[Path], task: Task) -> Outcome:
    """Failures that a message explains come back as values. Spark retries the others."""
    host = socket.gethostname()
    source = sight(task.source)
    error: PerfAssetsError
    try:
        for marker in markers:
            if not sight(marker):
                raise BadInputError(f"The Spark executor on {host} does not see {marker.parent}. {NEEDS_SHARING}")
        return Outcome(task.number, host, source, pickle.loads(function)(pickle.loads(task.item)))
    except PerfAssetsError as ours:
        error = ours
    except ImportError as missing:
        error = BadInputError(
            f"The Python of the Spark executor on {host} lacks a library ({missing}). Install duckdb, isal, msgspec, "
            "numpy, pyarrow and xxhash there, or name another Python with the setting spark.pyspark.python."
        )
    except MemoryError:
        error = RunFailedError(f"The Spark executor on {host} ran out of memory. Lower the memory limit of a task.")
    except OSError as refused:
        error = RunFailedError(f"On the Spark executor on {host}: {refused}")
    return Outcome(task.number, host, source, error=error)


def sight(path: Path | None) -> Sighting:
    if path is None:
        return None
    try:
        # Opening also makes a network file system look again, instead of answering from its cache.
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
