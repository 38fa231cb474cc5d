"""Where shards are read and figures counted."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from pydantic import Field

from perf_assets import settings
from perf_assets.traces.engine import Engine, LocalEngine


class TraceEngineResource(dg.ConfigurableResource["TraceEngineResource"]):
    """Reads shards and counts figures within a memory limit."""

    memory_limit_mb: int | None = Field(
        default=None, description="Memory to stay within. By default PERF_ASSETS_MEMORY_LIMIT_MB, else 2000."
    )
    spill_folder: str | None = Field(
        default=None,
        description="Where rows wait while a figure is counted. By default PERF_ASSETS_SPILL, else data/spill.",
    )

    @property
    def spill(self) -> Path | None:
        return Path(self.spill_folder).expanduser().absolute() if self.spill_folder else settings.spill_folder()

    @contextmanager
    def started(self) -> Iterator[Engine]:
        yield LocalEngine(settings.memory_limit_mb() if self.memory_limit_mb is None else self.memory_limit_mb)
