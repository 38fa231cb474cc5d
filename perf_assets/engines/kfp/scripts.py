"""Child processes that run users' code."""

import os
from collections.abc import Sequence
from pathlib import Path

from perf_assets.engines.processes import Guarded


def start(command: Sequence[object], log: Path, folder: Path | None = None) -> Guarded:
    """Its output goes to `log`. It does not inherit the server's credentials, which it has no use for."""
    environment = {name: value for name, value in os.environ.items() if name not in ("KFP_TOKEN", "KFP_COOKIES")}
    with log.open("wb") as output:
        return Guarded(command, environment, stdout=output, stderr=output, cwd=folder)


def last_line(log: Path) -> str:
    lines = log.read_text(errors="replace").strip().splitlines()
    return lines[-1].strip()[:400] if lines else "it printed nothing"
