"""The Ray suites, and the cluster that they run on."""

import dagster as dg

from perf_assets.defs.jobs import asset_job
from perf_assets.defs.ray.assets import placement_groups, serve, serve_controller
from perf_assets.defs.ray.resource import RayResource

definitions = dg.Definitions(
    assets=[serve, serve_controller, placement_groups],
    jobs=[
        asset_job("bench_serve", [serve], "Measures Serve's latency and throughput.", cpu="2", memory="4Gi"),
        asset_job("bench_serve_controller", [serve_controller], "Scales Serve up in steps.", cpu="2", memory="4Gi"),
        asset_job("bench_placement_groups", [placement_groups], "Times placement groups.", cpu="2", memory="6Gi"),
    ],
    resources={"ray": RayResource()},
)
