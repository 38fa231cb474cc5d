"""Importing results, and undoing mistakes."""

import dagster as dg

from perf_assets.defs.imports.assets import imported_results
from perf_assets.defs.imports.sensor import dropped_results, import_results

definitions = dg.Definitions(assets=[imported_results], jobs=[import_results], sensors=[dropped_results])
