"""Settings that come from the environment."""

import os
import re
from pathlib import Path

from perf_assets.errors import BadInputError


def variable(name: str) -> str | None:
    """Without what a file of variables leaves around a value: spaces, a carriage return, or Docker's quotes."""
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", os.environ.get(name, "").strip()) or None


def data_folder() -> Path:
    return _folder("PERF_ASSETS_DATA") or Path("data").absolute()


def spill_folder() -> Path | None:
    return _folder("PERF_ASSETS_SPILL")


def _folder(name: str) -> Path | None:
    folder = variable(name)
    try:
        return Path(folder).expanduser().absolute() if folder else None
    except RuntimeError:
        raise BadInputError(f"{name} is {folder!r}, but there is no such user. Begin it with ~/ for yours.") from None


def memory_limit_mb() -> int:
    limit = variable("PERF_ASSETS_MEMORY_LIMIT_MB") or "2000"
    if not limit.isdecimal():
        raise BadInputError(f"PERF_ASSETS_MEMORY_LIMIT_MB is {limit!r}. Give whole megabytes, such as 4000.")
    return int(limit)
