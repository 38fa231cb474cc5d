"""The Dagster code location."""

from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

from perf_assets.defs.report.assets import report
from perf_assets.defs.store import StoreResource
from perf_assets.defs.study import query_definitions
from perf_assets.plugins import collect


def build_definitions(resources: Mapping[str, Any] | None = None) -> dg.Definitions:
    """Everything in `defs/`, with `resources` in place of the defaults of the same name."""
    merged = dg.Definitions.merge(*collect("perf_assets.defs", "definitions"))
    taken = {key.to_user_string() for key in _asset_keys(merged)}
    queries = query_definitions(taken)
    merged = dg.Definitions.merge(merged, queries)
    following = report.map_asset_specs(lambda spec: spec.merge_attributes(deps=list(_asset_keys(queries))))
    # Assets meet in the store, so the IO manager has nothing to keep.
    shared = {"store": StoreResource(), "io_manager": dg.mem_io_manager}
    return dg.Definitions(
        assets=[following if asset is report else asset for asset in merged.assets or ()],
        asset_checks=merged.asset_checks,
        jobs=merged.jobs,
        sensors=merged.sensors,
        schedules=merged.schedules,
        resources={**shared, **(merged.resources or {}), **(resources or {})},
        executor=dg.in_process_executor,
    )


def _asset_keys(definitions: dg.Definitions) -> Iterator[dg.AssetKey]:
    """Without resolving the definitions, which lack their resources yet."""
    for asset in definitions.assets or ():
        if isinstance(asset, dg.AssetsDefinition):
            yield from asset.keys
        elif isinstance(asset, dg.AssetSpec):
            yield asset.key


defs = build_definitions()
