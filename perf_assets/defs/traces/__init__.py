"""Traces, partitioned by cell."""

import dagster as dg

from perf_assets.defs.traces import assets, sensor
from perf_assets.defs.traces.engine import TraceEngineResource

definitions = dg.Definitions(
    assets=assets.ASSETS,
    jobs=[assets.trace_job],
    sensors=[sensor.trace_shards],
    resources={"trace_engine": TraceEngineResource()},
)
