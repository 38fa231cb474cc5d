"""Every suite's asset, job and resources, and the tables that suites write."""

import dagster as dg

from perf_assets.defs.benchmarks.assets import suite_asset
from perf_assets.defs.benchmarks.config import resource_definition
from perf_assets.defs.benchmarks.tables import table_specs
from perf_assets.defs.jobs import asset_job
from perf_assets.suites import all_suites

SUITES = all_suites().values()
SYSTEMS = {name: system for suite in SUITES for name, system in suite.options.resources().items()}

definitions = dg.Definitions(
    assets=[*map(suite_asset, SUITES), *table_specs(SUITES)],
    jobs=[
        asset_job(f"bench_{suite.asset}", [suite.asset], suite.description, cpu=suite.cpu, memory=suite.memory)
        for suite in SUITES
    ],
    resources={name: resource_definition(system) for name, system in SYSTEMS.items()},
)
