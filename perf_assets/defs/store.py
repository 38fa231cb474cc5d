"""The data folder as a resource. It also keeps benchmarks apart from all other work."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import IO, Any, Self

import dagster as dg
from pydantic import Field, PrivateAttr

from perf_assets.catalog import open_store
from perf_assets.defs.orphans import process_tag
from perf_assets.store import Provenance, Published, Rows, Store, Table
from perf_assets.store.files import locked, take_lock

WAITING_FOR_BENCHMARK = "Waiting for a benchmark to finish: nothing else runs beside one."
REFRESHES = ContextVar("refreshes", default=True)
"""False where a command starts another run at once, which builds `metrics.duckdb` for both."""


class StoreResource(dg.ConfigurableResource["StoreResource"]):
    """Where tables, charts and parsed traces are kept."""

    folder: str | None = Field(default=None, description="The data folder. By default PERF_ASSETS_DATA, else ./data.")
    _machine_lock: IO[str] = PrivateAttr()

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        if context.run is None or context.instance is None:
            yield self
            return
        context.instance.add_run_tags(context.run.run_id, process_tag())
        store = self.open()
        # A file lock, because commands do not pass through Dagster's queue.
        with locked(store.machine_lock, shared=True, waiting=WAITING_FOR_BENCHMARK) as lock:
            self._machine_lock = lock
            try:
                yield self
            finally:
                # Also shows what a failed run, or an earlier killed one, had published.
                if REFRESHES.get():
                    store.refresh()

    def open(self) -> Store:
        return open_store(self.folder)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Waits until no other run works on this data folder, and keeps new ones waiting."""
        take_lock(self._machine_lock, waiting="Waiting for other runs to finish: a benchmark runs alone.")
        try:
            yield
        finally:
            take_lock(self._machine_lock, shared=True, waiting=WAITING_FOR_BENCHMARK)

    def publish(self, source: Provenance, tables: Mapping[Table, Rows]) -> Published:
        """Queries see the rows at once, and `metrics.duckdb` shows them when the run ends."""
        return self.open().publish(source, tables)


def provenance(
    context: dg.AssetExecutionContext,
    *,
    partition: str | None = None,
    settings: Mapping[str, Any] | None = None,
    inputs: Mapping[str, str] | None = None,
) -> Provenance:
    """The running asset as the source of a publication; by default for its own partition."""
    if partition is None:
        partition = context.partition_key if context.has_partition_key and context.assets_def.partitions_def else ""
    key = context.asset_key
    version = context.assets_def.code_versions_by_key.get(key)
    return Provenance(key.to_user_string(), partition, context.run.run_id, settings or {}, inputs or {}, version)
