"""The Dagster code location."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from perf_assets.defs.store import StoreResource
from perf_assets.plugins import collect


def build_definitions(resources: Mapping[str, Any] | None = None) -> dg.Definitions:
    """Everything in `defs/`, with `resources` in place of the defaults of the same name."""
    merged = dg.Definitions.merge(*collect("perf_assets.defs", "definitions"))
    # Assets meet in the store, so the IO manager has nothing to keep.
    shared = {"store": StoreResource(), "io_manager": dg.mem_io_manager}
    return dg.Definitions(
        assets=merged.assets,
        asset_checks=merged.asset_checks,
        jobs=merged.jobs,
        sensors=merged.sensors,
        schedules=merged.schedules,
        resources={**shared, **(merged.resources or {}), **(resources or {})},
        executor=dg.in_process_executor,
    )


defs = build_definitions()
