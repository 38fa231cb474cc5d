"""Importing results, finding their level shifts, and gating on them."""

import dagster as dg

from perf_assets.defs.history.assets import DECISIONS, imported_results, metric_changes
from perf_assets.defs.history.automation import (
    detect_changes,
    dropped_results,
    import_results,
    nightly,
    nightly_benchmarks,
    outdated_changes,
)

definitions = dg.Definitions(
    assets=[imported_results, metric_changes, *DECISIONS],
    jobs=[import_results, detect_changes, nightly_benchmarks],
    sensors=[dropped_results, outdated_changes],
    schedules=[nightly],
)
