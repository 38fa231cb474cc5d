"""Imports what is dropped into the data folder."""

import dagster as dg

from perf_assets import inbox
from perf_assets.defs.imports.assets import imported_results
from perf_assets.defs.jobs import asset_job
from perf_assets.defs.store import StoreResource
from perf_assets.history.tables import METRIC_CHANGES
from perf_assets.text import counted

import_results = asset_job(
    "import_results", [imported_results.key, dg.AssetKey(METRIC_CHANGES.name)], "Imports results, then finds shifts."
)


@dg.sensor(
    job=import_results, default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=inbox.LEAST_PAUSE_S
)
def dropped_results(context: dg.SensorEvaluationContext, store: StoreResource) -> dg.RunRequest | dg.SkipReason:
    """Imports what is dropped into `results` in the data folder."""
    folder = store.open().layout.results
    found = inbox.scan(folder)
    settled = [file for file in found if file.settled]
    if not settled or (signature := inbox.signature(settled)) == context.cursor:
        copying = len(found) - len(settled)
        return dg.SkipReason(
            f"Waiting for {counted(copying, 'file')} to settle." if copying else f"Nothing new in {folder}."
        )
    context.update_cursor(signature)
    return dg.RunRequest()
