"""The tables that suites write, as assets downstream of their writers."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import dagster as dg

from perf_assets.benchmarks.pipelines.tables import PIPELINE_RUNS, PIPELINE_TASKS
from perf_assets.benchmarks.suite import Suite
from perf_assets.benchmarks.tables import TABLES
from perf_assets.defs.imports.assets import imported_results
from perf_assets.defs.tables import table_spec
from perf_assets.store import Table

ALSO_IMPORTED = (*TABLES, PIPELINE_RUNS, PIPELINE_TASKS)


def table_specs(suites: Iterable[Suite[Any]]) -> list[dg.AssetSpec]:
    """A table is in the group of the first suite that declares it."""
    writers: dict[Table, list[str | dg.AssetKey]] = defaultdict(list)
    groups = dict.fromkeys(TABLES, "history")
    for suite in suites:
        for table in (*TABLES, *suite.tables):
            writers[table].append(suite.asset)
            groups.setdefault(table, suite.group)
    for table in writers.keys() & ALSO_IMPORTED:
        writers[table].append(imported_results.key)
    return [table_spec(table, assets, groups[table]) for table, assets in writers.items()]
