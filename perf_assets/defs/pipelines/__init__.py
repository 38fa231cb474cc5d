"""KFP and Tekton: their resources, the two suites, and the tables of pipeline runs."""

import dagster as dg

from perf_assets.defs.jobs import asset_job
from perf_assets.defs.pipelines.kfp_api import kfp_api
from perf_assets.defs.pipelines.pipelines import pipelines
from perf_assets.defs.pipelines.resources import KfpResource, TektonResource
from perf_assets.defs.pipelines.tables import pipeline_runs, pipeline_tasks

definitions = dg.Definitions(
    assets=[kfp_api, pipelines, pipeline_runs, pipeline_tasks],
    jobs=[
        asset_job("bench_kfp_api", [kfp_api], "Times a KFP API server's calls."),
        asset_job("bench_pipelines", [pipelines, pipeline_runs, pipeline_tasks], "Runs and times pipelines.", cpu="2"),
    ],
    resources={"kfp": KfpResource(), "tekton": TektonResource()},
)
