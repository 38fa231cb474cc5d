"""The study of each cell, and the user's own queries."""

from collections.abc import Collection
from contextlib import suppress

import dagster as dg

from perf_assets.catalog import open_store
from perf_assets.defs.jobs import asset_job
from perf_assets.defs.study.assets import COVERAGE_SPEC, edges_config, study
from perf_assets.defs.study.queries import forget_job, query_asset
from perf_assets.defs.study.sensor import study_sensor
from perf_assets.defs.traces.assets import cells
from perf_assets.errors import BadInputError
from perf_assets.study.queries import Query, find_queries

definitions = dg.Definitions(assets=[study, COVERAGE_SPEC], jobs=[forget_job])


def query_definitions(taken: Collection[str]) -> dg.Definitions:
    """An asset for each query that is in `analyses/` now, unless its name is `taken`; the jobs; and the sensor."""
    queries: list[Query] = []
    # A data folder that cannot be opened is reported by whatever then uses it.
    with suppress(BadInputError, OSError):
        queries = [query for query in find_queries(open_store(), taken).values() if query.has_usable_name]
    per_cell = [query_asset(query, taken) for query in queries if query.is_per_cell]
    others = [query_asset(query, taken) for query in queries if not query.is_per_cell]
    edges = dg.PartitionedConfig(cells, run_config_for_partition_key_fn=lambda cell: edges_config(open_store(), cell))
    jobs = [asset_job("study", [study, *per_cell], "Brings a cell's analyses up to its shards.", cpu="2", config=edges)]
    if others:
        jobs.append(asset_job("queries", others, "Runs those of your own queries that are not about a cell."))
    return dg.Definitions(assets=[*per_cell, *others], jobs=jobs, sensors=[study_sensor(jobs, queries, taken)])
