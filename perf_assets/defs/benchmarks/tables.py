"""The shared benchmark tables as assets. Suites and imports append to them; these show the whole."""

from perf_assets.benchmarks.tables import TABLES
from perf_assets.defs.appended import appended_table

WRITERS = ("serve", "serve_controller", "placement_groups", "kfp_api", "pipelines", "imported_results")

TABLE_ASSETS = [appended_table(table, WRITERS, "history") for table in TABLES]
