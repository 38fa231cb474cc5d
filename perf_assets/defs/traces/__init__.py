"""Traces, partitioned by cell."""

import dagster as dg

from perf_assets.defs.traces import assets, figures, jobs, sensor
from perf_assets.defs.traces.engine import TraceEngineResource
from perf_assets.defs.traces.spark import SparkResource

_spark = SparkResource.configure_at_launch()

definitions = dg.Definitions(
    assets=[assets.trace_files, *figures.FIGURES, *figures.TABLE_SPECS],
    jobs=[jobs.trace_job, jobs.forget_job],
    sensors=[sensor.trace_shards],
    resources={"trace_engine": TraceEngineResource(spark=_spark), "spark": _spark},
)
