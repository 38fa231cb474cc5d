"""What all suites share, and the tables downstream of them."""

import dagster as dg

from perf_assets.defs.benchmarks.tables import TABLE_ASSETS

definitions = dg.Definitions(assets=TABLE_ASSETS)
