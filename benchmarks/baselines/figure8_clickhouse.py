# ruff: noqa
# fmt: off
"""Figure 8 as one ClickHouse script (chdb) over raw .json.gz or .parquet.gz shards: the fastest peer found."""

import sys
from pathlib import Path

from chdb import session

cell = sys.argv[1]
# Google's Parquet shards are not gzip streams, whatever their names say.
is_parquet = any(Path(cell).glob("*.parquet.gz"))
files, packing = ("*.parquet.gz', Parquet", "none") if is_parquet else ("*.json.gz', JSONEachRow", "gzip")
db = session.Session()
PAIR = "Tuple(cpus Nullable(Float64), memory Nullable(Float64))"
for statement in f"""
SET join_use_nulls = 1;
CREATE FUNCTION nano AS x -> toInt64(floor(ifNull(x, 0) * 1e9 + 0.5));
CREATE TEMPORARY TABLE events AS
SELECT machine_id AS m, collection_id AS j, instance_index AS i, time, type, type BETWEEN 4 AND 8 AS ends,
       collection_type = 1 AS is_alloc, type IN (3, 10) AND alloc_collection_id = 0 AS holds,
       nano(resource_request.cpus) AS cpu, nano(resource_request.memory) AS mem
FROM file('{cell}/instance_events{files}, 'time Int64, type Int8, collection_id Int64,
     instance_index Int32, machine_id Int64, collection_type Int8, alloc_collection_id Int64, resource_request {PAIR}', '{packing}')
WHERE m > 0 AND (ends OR type IN (3, 10) AND resource_request.cpus + resource_request.memory IS NOT NULL);
CREATE TEMPORARY TABLE usage AS
SELECT machine_id AS m, collection_id AS j, instance_index AS i, start_time, end_time,
       nano(average_usage.cpus) AS ucpu, nano(average_usage.memory) AS umem
FROM file('{cell}/instance_usage{files}, 'start_time Int64, end_time Int64, collection_id Int64,
     instance_index Int32, machine_id Int64, average_usage {PAIR}', '{packing}');
CREATE TEMPORARY TABLE caps AS
SELECT machine_id AS m, nano(capacity.cpus) AS ccpu, nano(capacity.memory) AS cmem,
       toInt64(if(row_number() OVER (PARTITION BY machine_id ORDER BY time) = 1, -1, time)) AS since
FROM file('{cell}/machine_events{files}, 'time Int64, machine_id Int64, type Int8,
     missing_data_reason Int8, capacity {PAIR}', '{packing}')
WHERE type IN (1, 3) AND missing_data_reason = 0 AND ccpu > 0 AND cmem > 0
""".split(";"):
    db.query(statement)
result = db.query("""
WITH steps AS (
  SELECT *, holds * cpu - lagInFrame(holds * cpu, 1, 0) OVER w AS dc, holds * mem - lagInFrame(holds * mem, 1, 0) OVER w AS dm
  FROM events WINDOW w AS (PARTITION BY m, j, i ORDER BY time, ends, type, cpu, mem ROWS 1 PRECEDING)),
held AS (SELECT *, sum(dc) OVER w AS hc, sum(dm) OVER w AS hm FROM steps WINDOW w AS (PARTITION BY m ORDER BY time)),
cube AS (
  SELECT ifNull(['EVICT', 'FAIL', 'FINISH', 'KILL', 'LOST'][e.code - 3], 'NONE') AS outcome,
         o.time < s.last AND s.first - o.time <= 300000000 AS seen,
         [least(intDiv(cpu, 25000000), 3), least(intDiv(mem, 25000000), 3),
          ifNull(intDiv(5 * hc, ccpu), -1), ifNull(intDiv(5 * hm, cmem), -1),
          ifNull(if(seen, intDiv(ifNull(ucpu, fc), 200000000), -1), -1),
          ifNull(if(seen, intDiv(ifNull(umem, fm), 200000000), -1), -1)] AS buckets
  FROM (SELECT * FROM held WHERE NOT ends AND NOT is_alloc) o
  ASOF LEFT JOIN caps c ON o.m = c.m AND o.time >= c.since
  ASOF LEFT JOIN usage u ON o.m = u.m AND o.j = u.j AND o.i = u.i AND o.time >= u.start_time
  LEFT JOIN (SELECT m, j, i, min(start_time) AS first, max(end_time) AS last, argMin(ucpu, start_time) AS fc,
             argMin(umem, start_time) AS fm FROM usage GROUP BY ALL) s ON o.m = s.m AND o.j = s.j AND o.i = s.i
  LEFT JOIN (SELECT m, j, i, argMax(type, (time, type)) AS code FROM events WHERE ends GROUP BY ALL) e
    ON o.m = e.m AND o.j = e.j AND o.i = e.i)
SELECT measure, resource, least(b, 5) AS bucket, outcome, count() FROM cube
ARRAY JOIN buckets AS b, ['request', 'request', 'reservation', 'reservation', 'utilization', 'utilization'] AS measure,
           ['cpu', 'memory', 'cpu', 'memory', 'cpu', 'memory'] AS resource
WHERE b >= 0 GROUP BY ALL ORDER BY 1, 2, 3, 4
""", "CSV")
print("measure,resource,bucket,outcome,events")
print(str(result).replace('"', ""), end="")
