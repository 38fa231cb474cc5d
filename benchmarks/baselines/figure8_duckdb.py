# ruff: noqa
# fmt: off
"""The yardstick: figure 8 as one DuckDB script over a cell's raw .json.gz or .parquet.gz shards.

It is what a skilled user would write instead of installing the platform. It stores
nothing, checks nothing and reads Google's own layout only.

usage: figure8_duckdb.py CELL_FOLDER  ->  CSV of the non-zero counts
"""

import re
import sys
from pathlib import Path

import duckdb

SCRIPT = """
SET preserve_insertion_order = false;
SET enable_progress_bar = false;
CREATE MACRO nano(x) AS floor(x * 1e9 + 0.5)::BIGINT;

CREATE TABLE events AS
SELECT machine_id AS machine, collection_id AS job, instance_index AS task, time, type,
       type BETWEEN 4 AND 8 AS ends, coalesce(collection_type, 0) = 1 AS is_alloc,
       type IN (3, 10) AND coalesce(alloc_collection_id, 0) = 0 AS holds,
       nano(resource_request.cpus) AS cpu, nano(resource_request.memory) AS memory
FROM read_ndjson(getvariable('cell') || '/instance_events*.json.gz', columns = {
    time: 'BIGINT', type: 'TINYINT', collection_id: 'BIGINT', instance_index: 'INT',
    machine_id: 'BIGINT', collection_type: 'TINYINT', alloc_collection_id: 'BIGINT',
    resource_request: 'STRUCT(cpus DOUBLE, memory DOUBLE)'})
WHERE machine > 0 AND (ends OR type IN (3, 10) AND cpu + memory IS NOT NULL);

CREATE TABLE usage AS
SELECT machine_id AS machine, collection_id AS job, instance_index AS task, start_time, end_time,
       nano(average_usage.cpus) AS cpu, nano(average_usage.memory) AS memory
FROM read_ndjson(getvariable('cell') || '/instance_usage*.json.gz', columns = {
    start_time: 'BIGINT', end_time: 'BIGINT', collection_id: 'BIGINT', instance_index: 'INT',
    machine_id: 'BIGINT', average_usage: 'STRUCT(cpus DOUBLE, memory DOUBLE)'})
WHERE cpu + memory IS NOT NULL;

CREATE TABLE capacities AS
SELECT machine_id AS machine, nano(capacity.cpus) AS cpu, nano(capacity.memory) AS memory,
       if(row_number() OVER (PARTITION BY machine_id ORDER BY time) = 1, -1, time) AS since
FROM read_ndjson(getvariable('cell') || '/machine_events*.json.gz', columns = {
    time: 'BIGINT', machine_id: 'BIGINT', type: 'TINYINT', missing_data_reason: 'TINYINT',
    capacity: 'STRUCT(cpus DOUBLE, memory DOUBLE)'})
WHERE type IN (1, 3) AND coalesce(missing_data_reason, 0) = 0 AND cpu > 0 AND memory > 0;

CREATE TABLE observed AS
WITH steps AS (
    SELECT *, if(holds, cpu, 0) - lag(if(holds, cpu, 0), 1, 0) OVER life AS cpu_step,
              if(holds, memory, 0) - lag(if(holds, memory, 0), 1, 0) OVER life AS memory_step
    FROM events WINDOW life AS (PARTITION BY machine, job, task ORDER BY time, ends, type, cpu, memory))
SELECT machine, job, task, time, cpu, memory,
       (sum(cpu_step) OVER past)::BIGINT AS cpu_held, (sum(memory_step) OVER past)::BIGINT AS memory_held
FROM steps WINDOW past AS (PARTITION BY machine ORDER BY time)
QUALIFY NOT ends AND NOT is_alloc;
"""

COUNTS = """
WITH outcomes AS (
    SELECT machine, job, task, max((time::HUGEINT << 4) + type) & 15 AS code FROM events WHERE ends GROUP BY ALL),
spans AS (
    SELECT machine, job, task, min(start_time) AS first, max(end_time) AS last,
           arg_min(cpu, start_time) AS cpu, arg_min(memory, start_time) AS memory FROM usage GROUP BY ALL),
cube AS (
    SELECT coalesce(['EVICT', 'FAIL', 'FINISH', 'KILL', 'LOST'][code::INT - 3], 'NONE') AS outcome,
           least(o.cpu // 25000000, 3) AS request_cpu, least(o.memory // 25000000, 3) AS request_memory,
           5 * cpu_held // c.cpu AS reservation_cpu, 5 * memory_held // c.memory AS reservation_memory,
           if(o.time < s.last AND s.first - o.time <= 300000000, coalesce(u.cpu, s.cpu) // 200000000, NULL) AS utilization_cpu,
           if(o.time < s.last AND s.first - o.time <= 300000000, coalesce(u.memory, s.memory) // 200000000, NULL) AS utilization_memory,
           count(*) AS events
    FROM observed o
    ASOF LEFT JOIN capacities c ON o.machine = c.machine AND o.time >= c.since
    ASOF LEFT JOIN usage u ON o.machine = u.machine AND o.job = u.job AND o.task = u.task AND o.time >= u.start_time
    LEFT JOIN spans s ON o.machine = s.machine AND o.job = s.job AND o.task = s.task
    LEFT JOIN outcomes e ON o.machine = e.machine AND o.job = e.job AND o.task = e.task
    GROUP BY ALL)
SELECT split_part(name, '_', 1), split_part(name, '_', 2), least(value, 5), outcome, sum(events)
FROM (UNPIVOT cube ON COLUMNS(* EXCLUDE (outcome, events))) GROUP BY ALL ORDER BY ALL
"""

if __name__ == "__main__":
    connection = duckdb.connect()
    connection.execute("SET VARIABLE cell = ?", [sys.argv[1]])
    is_parquet = any(Path(sys.argv[1]).glob("*.parquet.gz"))
    json_reader = r"read_ndjson\((.*?)\.json\.gz', columns = \{.*?\}\)"
    connection.execute(re.sub(json_reader, r"read_parquet(\1.parquet.gz')", SCRIPT, flags=re.S) if is_parquet else SCRIPT)
    print("measure,resource,bucket,outcome,events")
    for row in connection.execute(COUNTS).fetchall():
        print(*row, sep=",")
