"""What runs on an executor. It travels by value and imports no library, so that it can name what is missing there."""

import os
import pickle
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

Sighting = tuple[int, int] | None
"""A file's size and time; None if it cannot be opened."""
Task = tuple[int, bytes, Path | None]
"""Its number, its pickled item, and the shard that it reads, which may lie outside the data folder."""
Status = Literal["done", "raised", "bad input", "run failed"]
Outcome = tuple[int, str, Sighting, Status, bytes]
"""The task's number, the host, the shard as seen there, and the pickled result, error or message."""

NEEDS_SHARING = "Driver and executors need a shared file system, mounted at the same path and open to all of them."
LIBRARIES = "duckdb, isal, msgspec, numba, numpy, obstore, pyarrow, tenacity and xxhash"


def run_task(code: Path, function: bytes, markers: Sequence[Path], task: Task) -> Outcome:
    """Imports the package from `code`. Failures that a message explains are returned, and Spark retries the others."""
    number, item, source = task
    host, seen = socket.gethostname(), sight(source)
    status, value = _run(code, function, markers, item, f"Spark executor on {host}")
    return number, host, seen, status, pickle.dumps(value)


def _run(code: Path, function: bytes, markers: Sequence[Path], item: bytes, executor: str) -> tuple[Status, object]:
    for marker in markers:
        if not sight(marker):
            return "bad input", f"The {executor} does not see {marker.parent}. {NEEDS_SHARING}"
    if sys.path[0] != str(code):
        sys.path.insert(0, str(code))
    from perf_assets.errors import PerfAssetsError

    try:
        return "done", pickle.loads(function)(pickle.loads(item))
    except PerfAssetsError as error:
        return "raised", error
    except ImportError as missing:
        return "bad input", (
            f"The Python of the {executor} lacks a library ({missing}). Install {LIBRARIES} there, "
            "or name another Python with the setting spark.pyspark.python."
        )
    except MemoryError:
        return "run failed", f"Memory ran out on the {executor}. Lower the memory limit of a task."
    except OSError as refused:
        return "run failed", f"On the {executor}: {refused}"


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
