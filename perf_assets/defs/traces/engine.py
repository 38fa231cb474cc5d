"""Where shards are read and figures counted."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

import dagster as dg
from pydantic import Field, PrivateAttr

from perf_assets import settings
from perf_assets.defs.traces.spark import SparkResource
from perf_assets.errors import BadInputError
from perf_assets.traces.disk import spill_folder
from perf_assets.traces.engine import Engine, LocalEngine

if TYPE_CHECKING:
    from perf_assets.engines.spark.engine import SparkEngine


class TraceEngineResource(dg.ConfigurableResource["TraceEngineResource"]):
    """Reads shards and counts figures within a memory limit, in this process or on Spark."""

    engine: str | None = Field(
        default=None,
        description="`local` or `spark`. By default Spark if its resource is set, else PERF_ASSETS_ENGINE, else local.",
    )
    memory_limit_mb: int | None = Field(
        default=None,
        description="Memory to stay within; on a Spark cluster, for each task. "
        "By default PERF_ASSETS_MEMORY_LIMIT_MB, else 1000 for each core and at most half of the memory.",
    )
    spill_folder: str | None = Field(
        default=None,
        description="Where rows wait while they are regrouped. By default PERF_ASSETS_SPILL, else data/spill.",
    )
    spark: SparkResource
    _spark_engine: "SparkEngine | None" = PrivateAttr(default=None)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        try:
            yield self
        finally:
            if self._spark_engine:
                self._spark_engine.stop()

    @contextmanager
    def started(self, data: Path) -> Iterator[Engine]:
        """The engine for the data folder `data`. The assets of a run share one Spark session."""
        local = LocalEngine(self.memory_limit_mb)
        if not self._wants_spark():
            yield local
            return
        from perf_assets.engines.spark.engine import SparkEngine

        if not self._spark_engine:
            cluster = self.spark.cluster(local.workers)
            spill = spill_folder(data, self.spill_folder)
            self._spark_engine = SparkEngine(cluster, self.spark.open_session, data, spill, local.memory_limit_mb)
        yield self._spark_engine

    def _wants_spark(self) -> bool:
        implied = "spark" if self.spark.master or self.spark.settings else None
        name = (self.engine or implied or settings.variable("PERF_ASSETS_ENGINE") or "local").strip().lower()
        if name not in ("local", "spark"):
            raise BadInputError(
                f"{'The engine' if self.engine else 'PERF_ASSETS_ENGINE'} is {name!r}. Give local or spark."
            )
        if name == "local" and implied:
            raise BadInputError("The local engine takes no Spark master or settings. Leave out one or the other.")
        return name == "spark"
