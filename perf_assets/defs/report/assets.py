import logging

import dagster as dg

from perf_assets.catalog import TABLES
from perf_assets.defs.automation import FOLLOW_INPUTS
from perf_assets.defs.store import StoreResource
from perf_assets.store import LINEAGE
from perf_assets.store.files import write_atomically

log = logging.getLogger(__name__)


@dg.asset(
    deps=[table.name for table in TABLES if table != LINEAGE],
    automation_condition=FOLLOW_INPUTS,
    group_name="report",
    kinds={"html", "altair"},
)
def report(store: StoreResource) -> dg.MaterializeResult[None]:
    """One offline HTML file to send around: what regressed, every series, the latest runs, pipelines and figure 8."""
    from perf_assets.report.page import build_report

    data = store.open()
    built = build_report(data)
    write_atomically(path := data.layout.report, built.html)
    log.info("%s.", built.headline)
    return dg.MaterializeResult(
        metadata={
            "headline": built.headline,
            "path": dg.MetadataValue.path(path),
            "size_bytes": path.stat().st_size,
            "series": built.series,
            "regressions": built.regressions,
        }
    )
