"""The report."""

import dagster as dg

from perf_assets.defs.jobs import asset_job
from perf_assets.defs.report.assets import report

definitions = dg.Definitions(assets=[report], jobs=[asset_job("write_report", [report], "Writes the HTML report.")])
