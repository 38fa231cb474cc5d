# ruff: noqa
# fmt: off
"""The original's design (Python RDDs, decimals, join first), made to finish. For timing only:
it keeps the join that loses events, so its counts are not figure 8.

usage: figure8_spark_rdd.py CELL_FOLDER
"""

import gzip
import json
import sys
from bisect import bisect_right
from collections import Counter
from decimal import Decimal
from operator import add
from pathlib import Path

from pyspark.sql import SparkSession

cell = Path(sys.argv[1])
spark = (
    SparkSession.builder.master("local[2]")
    .config("spark.driver.memory", "8g")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.ui.enabled", "false")
    .getOrCreate()
)
machines = map(json.loads, gzip.open(next(cell.glob("machine_events*.json.gz"))))
capacities = {row["machine_id"]: row["capacity"] for row in machines if "capacity" in row}


def task(row):
    return f"{row.collection_id}/{row.instance_index}"


def fill_gaps(windows):
    windows = sorted(windows, key=lambda window: window[3])
    for window, following in zip(windows, windows[1:]):
        window[4] = max(window[4], following[3])
    return windows


def count(group):
    machine, rows = group
    capacity, held, counts = capacities.get(machine, {"cpus": 1, "memory": 1}), {}, Counter()
    for row in sorted(rows, key=lambda row: row.time):
        if 4 <= row.type <= 8:
            held.pop(row.task, None)
            continue
        held[row.task] = (row.cpu, row.memory)
        cpu, memory = (float(sum(column)) for column in zip(*held.values()))
        values = (cpu / capacity["cpus"], memory / capacity["memory"], row.cpu, row.memory, row.used_cpu, row.used_memory)
        counts.update((i, bisect_right([0.2, 0.4, 0.6, 0.8, 1], float(v))) for i, v in enumerate(values))
    return counts


usage = (
    spark.read.schema(
        "start_time string, end_time string, collection_id string, instance_index string,"
        " machine_id string, average_usage struct<cpus: double, memory: double>"
    )
    .json(f"{cell}/instance_usage*")
    .rdd.map(lambda r: [task(r), *map(Decimal, r.average_usage), int(r.start_time), int(r.end_time), r.machine_id])
    .groupBy(lambda window: window[0])
    .flatMap(lambda group: fill_gaps(group[1]))
    .toDF(["task", "used_cpu", "used_memory", "start", "end", "machine"])
)
events = (
    spark.read.json(f"{cell}/instance_events*")
    .rdd.filter(lambda r: r.machine_id is not None and r.resource_request is not None)
    .map(lambda r: [task(r), int(r.time), int(r.type), *map(Decimal, r.resource_request), r.machine_id])
    .toDF(["task", "time", "type", "cpu", "memory", "machine"])
)
joined = events.join(
    usage,
    [events.task == usage.task, events.machine == usage.machine, events.time >= usage.start, events.time < usage.end],
)
print(sum(joined.rdd.groupBy(lambda row: row.machine).map(count).fold(Counter(), add).values()))
