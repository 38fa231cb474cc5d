"""Small cells written by hand, in each of the forms that people have."""

import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq

from perf_assets.store import Provenance
from perf_assets.traces.cells import read_cell
from perf_assets.traces.engine import LocalEngine
from perf_assets.traces.figures import update_figure
from perf_assets.traces.sources import Sources
from perf_assets.traces.tables import FIGURE8

SUBMIT, SCHEDULE, EVICT, FAIL, FINISH, KILL, LOST, UPDATE = 0, 3, 4, 5, 6, 7, 8, 10
S = 1_000_000


def event(time, code, task=0, machine=1, cpu=0.01, memory=0.01, **fields):
    ids = {"collection_id": 168846390496, "collection_type": 0, "alloc_collection_id": 0, "instance_index": task}
    request = {"cpus": cpu, "memory": memory}
    return {"time": time, "type": code, **ids, "machine_id": machine, "resource_request": request, **fields}


def usage(start, end, task=0, machine=1, cpu=0.1, memory=0.1, **fields):
    ids = {"collection_id": 168846390496, "instance_index": task, "machine_id": machine, "alloc_collection_id": 0}
    rest = {"maximum_usage": {"cpus": 0.9, "memory": 0.9}, "tail_cpu_usage_distribution": [0.5, 0.75]}
    average = {"alloc_instance_index": -1, "collection_type": 0, "average_usage": {"cpus": cpu, "memory": memory}}
    return {"start_time": start, "end_time": end, **ids, **average, **rest, **fields}


def machine(time=0, machine=1, cpu=0.5, memory=0.5, code=1, **fields):
    return {"time": time, "machine_id": machine, "type": code, "capacity": {"cpus": cpu, "memory": memory}, **fields}


TABLES = {
    "instance_events": [
        event(1 * S, SUBMIT, machine=None),
        event(2 * S, SCHEDULE, cpu=0.125, memory=0.03125),
        event(9 * S, FINISH, cpu=None, memory=None),
    ],
    "instance_usage": [usage(0, 300 * S, cpu=0.25, memory=0.5)],
    "machine_events": [machine()],
}
COUNTS = {
    ("request", "cpu", 3, "FINISH"): 1,
    ("request", "memory", 1, "FINISH"): 1,
    ("reservation", "cpu", 1, "FINISH"): 1,
    ("reservation", "memory", 0, "FINISH"): 1,
    ("utilization", "cpu", 1, "FINISH"): 1,
    ("utilization", "memory", 2, "FINISH"): 1,
}


def as_google(value):
    if isinstance(value, dict):
        return {name: as_google(item) for name, item in value.items() if item is not None}
    return str(value) if isinstance(value, int) else value


def json_text(rows):
    return "".join(json.dumps(as_google(row), separators=(",", ":")) + "\n" for row in rows)


def csv_text(rows, separator=","):
    flat = pa.Table.from_struct_array(pa.array(rows)).flatten().to_pylist()
    text = io.StringIO()
    writer = csv.DictWriter(text, list(flat[0]), delimiter=separator, lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat)
    return text.getvalue()


def write(path, content):
    """Rows in the format that the name says, or text as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if ".parquet" in path.name:
        pq.write_table(pa.Table.from_struct_array(pa.array(content)), path)
        return path
    text = content if isinstance(content, str) else (csv_text if ".csv" in path.name else json_text)(content)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


def write_tables(folder, suffix="json.gz", **tables):
    for name, rows in (TABLES | tables).items():
        write(folder / f"{name}-000000000000.{suffix}", rows)
    return folder


def trace(store, *paths, cell="x", table=FIGURE8, edges=None, engine=None, **choices):
    """The files by name, and the figure."""
    engine = engine or LocalEngine()
    files = read_cell(store, Provenance("trace_files", cell), Sources(store.root, paths, cell, **choices), engine)
    figure = update_figure(store, table, Provenance(table.name, cell), engine, edges)
    return {file.path.rpartition("/")[2]: file for file in files}, figure
