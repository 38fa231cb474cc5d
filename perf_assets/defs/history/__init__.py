"""Finding level shifts, and gating on them."""

import dagster as dg

from perf_assets.defs.history.assets import DECISIONS, metric_changes
from perf_assets.defs.history.automation import (
    detect_changes,
    nightly,
    nightly_benchmarks,
    outdated_changes,
)

definitions = dg.Definitions(
    assets=[metric_changes, *DECISIONS],
    jobs=[detect_changes, nightly_benchmarks],
    sensors=[outdated_changes],
    schedules=[nightly],
)
