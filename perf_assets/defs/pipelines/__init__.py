"""The tables of pipeline runs."""

import dagster as dg

from perf_assets.defs.pipelines.tables import pipeline_runs, pipeline_tasks

definitions = dg.Definitions(assets=[pipeline_runs, pipeline_tasks])
