"""Settings that come from the environment."""

import os
from pathlib import Path

from perf_assets.errors import BadInputError


def data_folder() -> Path:
    return Path(os.environ.get("PERF_ASSETS_DATA") or "data").expanduser().absolute()


def spill_folder() -> Path | None:
    folder = os.environ.get("PERF_ASSETS_SPILL")
    return Path(folder).expanduser().absolute() if folder else None


def memory_limit_mb() -> int:
    limit = os.environ.get("PERF_ASSETS_MEMORY_LIMIT_MB", "").strip() or "2000"
    if not limit.isdecimal():
        raise BadInputError(f"PERF_ASSETS_MEMORY_LIMIT_MB is {limit!r}. Give whole megabytes, such as 4000.")
    return int(limit)
