"""Traces, partitioned by cell."""

import dagster as dg

from perf_assets.defs.traces import assets, sensor
from perf_assets.defs.traces.engine import TraceEngineResource
from perf_assets.defs.traces.spark import SparkResource

_spark = SparkResource.configure_at_launch()

definitions = dg.Definitions(
    assets=assets.ASSETS,
    jobs=[assets.trace_job],
    sensors=[sensor.trace_shards],
    resources={"trace_engine": TraceEngineResource(spark=_spark), "spark": _spark},
)
