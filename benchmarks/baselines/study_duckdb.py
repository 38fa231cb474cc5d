"""The yardstick: the study's own SQL, run by plain DuckDB over a 2019 cell's raw Parquet shards.

    python study_duckdb.py CELL_FOLDER OUTPUT_FOLDER [--shared]

It writes each table as Parquet, and draws nothing. Attempts, tasks and allocations, which the product derives in
compiled code, are window queries here. They and the raw tables are views. With --shared they are tables instead, so
that each shard is read once and each derivation made once, as a skilled user with enough memory would have it.
"""

import sys
from pathlib import Path

import duckdb

from perf_assets.study.analyses import ANALYSES
from perf_assets.study.buckets import BUCKETS
from perf_assets.study.functions import study_functions
from perf_assets.traces.lifecycles.views import Clock, create_view

INSTANCE = "collection_id, instance_index, machine_id, collection_type, alloc_collection_id"
RAW = {
    "instance_events": f"""time, type, {INSTANCE}, priority, scheduling_class,
                           resource_request.cpus AS cpu, resource_request.memory AS memory""",
    "instance_usage": f"start_time, end_time, {INSTANCE}, average_usage.cpus AS cpu, average_usage.memory AS memory",
    "collection_events": "time, type, collection_id, collection_type",
    "machine_events": "time, machine_id, type, capacity.cpus AS cpu, capacity.memory AS memory",
}
HISTORY = """WINDOW history AS (PARTITION BY collection_id, instance_index ORDER BY time, type, machine_id NULLS FIRST,
                                cpu NULLS FIRST, memory NULLS FIRST)"""
LIFECYCLES = {
    "attempts": f"""
        SELECT collection_id, instance_index, machine_id, priority, scheduling_class, alloc_collection_id, cpu, memory,
               count(*) FILTER (type = 3) OVER history AS attempt,
               nullif(lag(CASE WHEN type = 3 THEN -1 WHEN type < 3 THEN time END IGNORE NULLS) OVER history, -1)
                   AS ready_time,
               time AS start_time,
               lead(if(type >= 3, time, NULL) IGNORE NULLS) OVER history AS end_time,
               lead(if(type >= 3, type, NULL) IGNORE NULLS) OVER history AS end_type
        FROM instance_events WHERE NOT is_alloc AND type <> 1 AND type <= 8 {HISTORY} QUALIFY type = 3""",
    "tasks": f"""
        SELECT collection_id, instance_index,
               arg_min_null(priority, step) AS priority, arg_min(type, step) AS first_type, min(time) AS first_time,
               arg_max(type, step) AS last_type, max(time) AS last_time,
               arg_max(type, step) FILTER (type > 3) AS last_end_type,
               min(time) FILTER (type = 0) AS first_submit_time, max(time) FILTER (type = 0) AS last_submit_time,
               sum(next_time - time) FILTER (type <= 3)::BIGINT AS response_us,
               count(*) FILTER (type = 3) AS attempts, count(*) FILTER (type = 4) AS evictions,
               count(*) FILTER (type = 5) AS failures, count(*) FILTER (type = 6) AS finishes,
               count(*) FILTER (type = 7) AS kills, count(*) FILTER (type = 8) AS losses
        FROM (SELECT collection_id, instance_index, priority, time, type,
                     row_number() OVER history AS step, lead(time) OVER history AS next_time
              FROM instance_events WHERE NOT is_alloc AND (type = 0 OR type BETWEEN 3 AND 8) {HISTORY})
        GROUP BY ALL""",
    "allocations": f"""
        SELECT priority, alloc_collection_id, cpu, memory, time AS start_time, lead(time) OVER history AS end_time
        FROM instance_events WHERE type BETWEEN 3 AND 8 OR type = 10 {HISTORY} QUALIFY type IN (3, 10)""",
}


def main():
    cell, output = map(Path, sys.argv[1:3])
    kind = "TABLE" if "--shared" in sys.argv else "VIEW"
    output.mkdir(parents=True, exist_ok=True)
    connection = duckdb.connect(config={"preserve_insertion_order": False, "temp_directory": str(output / "spill")})
    for table, columns in RAW.items():
        connection.execute(f"CREATE {kind} {table}_rows AS SELECT {columns} FROM read_parquet('{cell}/{table}-*')")
        create_view(connection, table, connection.sql(f"FROM {table}_rows").columns)
    [(closes,)] = connection.execute(f"SELECT max(time) FROM instance_events WHERE time < {2**63 - 1}").fetchall()
    edges = {name: buckets.checked(buckets.default) for name, buckets in BUCKETS.items()}
    connection.execute(study_functions(Clock(2019, closes), edges, list(RAW)))
    for name, rows in LIFECYCLES.items():
        connection.execute(f"CREATE TEMP {kind} {name}_rows AS {rows}")
        create_view(connection, name, [])
    for name, analysis in ANALYSES.items():
        connection.execute(f"COPY ({analysis.sql}) TO '{output / name}.parquet'")


if __name__ == "__main__":
    main()
