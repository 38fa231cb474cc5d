"""Importing results, and undoing mistakes."""

import dagster as dg

from perf_assets.defs.imports.assets import imported_results, imported_runs
from perf_assets.defs.imports.sensor import dropped_results, import_results
from perf_assets.defs.imports.undoing import TABLE_SPECS, forget_runs, rename_metric

definitions = dg.Definitions(
    assets=[imported_results, imported_runs, *TABLE_SPECS],
    jobs=[import_results, forget_runs, rename_metric],
    sensors=[dropped_results],
)
