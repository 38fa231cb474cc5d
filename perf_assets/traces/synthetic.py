"""A generated cell in the layout of Google's 2019 trace. It shows the platform at work and says nothing about Borg.

It has the real files' awkward parts: unordered shards, quoted integers, missing keys, times of 0 and 2^63-1,
allocs, resizes, gaps in usage, and machines that are added without a capacity.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from isal import igzip
from numpy.typing import NDArray

from perf_assets.store.files import staged
from perf_assets.traces.codes import AFTER_TRACE, WINDOW_US, Event, MachineEvent

TASKS_PER_MACHINE = 400
SPAN_WINDOWS = 60
LONGEST_WAIT_US = 9_000_000
SHAPES = np.array([(0.592, 0.333), (1, 0.5), (0.709, 0.333), (0.387, 0.333)])

Columns = dict[str, NDArray[Any]]


def write_cell(
    folder: Path,
    machines: int,
    *,
    seed: int = 0,
    machines_per_shard: int = 200,
    file_format: Literal["json", "parquet"] = "json",
    crowding: int = 1,
    compress: Callable[[bytes], bytes] = igzip.compress,
) -> int:
    """Writes the shards and returns their row count. One machine and one job are `crowding` times the usual size."""
    rng = np.random.default_rng(seed)
    machine_ids = 20_000_000 + np.cumsum(rng.integers(1, 40_000_000, machines))
    numbers: defaultdict[str, Iterator[int]] = defaultdict(count)
    rows = 0
    for table_name, table in _tables(rng, machine_ids, machines_per_shard, crowding):
        shuffled = table.take(rng.permutation(len(table)))
        with staged(folder / f"{table_name}-{next(numbers[table_name]):012d}.{file_format}.gz") as path:
            if file_format == "parquet":
                pq.write_table(shuffled, path, compression="gzip", compression_level=1)
            else:
                path.write_bytes(compress(json_lines(shuffled)))
        rows += len(table)
    return rows


def _tables(
    rng: np.random.Generator, machine_ids: NDArray[np.int64], machines_per_shard: int, crowding: int
) -> Iterator[tuple[str, pa.Table]]:
    yield "machine_events", _machine_events(rng, machine_ids)
    collections = []
    for shard, first in enumerate(range(0, len(machine_ids), machines_per_shard)):
        size = min(machines_per_shard, len(machine_ids) - first) * TASKS_PER_MACHINE
        tasks = _tasks(rng, size, machine_ids, shard, crowding)
        yield "instance_events", _instance_events(rng, tasks)
        yield "instance_usage", _instance_usage(rng, tasks)
        collections.append(_collection_events(tasks))
    yield "collection_events", pa.concat_tables(collections)


def _machine_events(rng: np.random.Generator, ids: NDArray[np.int64]) -> pa.Table:
    late = ids[rng.random(len(ids)) < 0.1]
    machine = np.concatenate([ids, late])
    is_update = np.arange(len(machine)) >= len(ids)
    shape = SHAPES[machine % len(SHAPES)]
    return pa.table(
        {
            "time": np.where(is_update, 603_000_000, 0),
            "machine_id": machine,
            "type": np.where(is_update, MachineEvent.UPDATE, MachineEvent.ADD),
            "switch_id": pa.repeat("synthetic".ljust(44, "="), len(machine)),
            "capacity": _resources(shape[:, 0], shape[:, 1], missing=np.isin(machine, late) & ~is_update),
            "platform_id": pa.repeat("synthetic".ljust(44, "="), len(machine)),
            "missing_data_reason": pa.nulls(len(machine), pa.int64()),
        }
    )


def _tasks(rng: np.random.Generator, size: int, machine_ids: NDArray[np.int64], shard: int, crowding: int) -> Columns:
    def skewed(choices: int) -> NDArray[np.int64]:
        return np.maximum(rng.integers(1 - crowding, choices, size), 0)

    jobs = max(size // 50, 1)
    job = np.sort(skewed(jobs))
    cpu, memory = _amounts(rng, jobs, 0.012, 1.1)[job], _amounts(rng, jobs, 0.006, 1.2)[job]
    kind = rng.choice(3, jobs, p=[0.8, 0.05, 0.15])[job]
    start = np.maximum(rng.integers(-3 * WINDOW_US, SPAN_WINDOWS * WINDOW_US, size), 0)
    evicted = rng.random(size) < 0.08 + np.minimum(cpu * 3, 0.4)
    endings = [Event.FAIL, Event.FINISH, Event.KILL, Event.LOST]
    collection = 330_000_000_000 + (shard * 100_000 + job) * 7
    return {
        "collection_id": collection,
        "instance_index": np.arange(size) - np.searchsorted(job, job),
        "machine_id": machine_ids[skewed(len(machine_ids))],
        "collection_type": (kind == 1).astype(np.int64),
        "alloc_collection_id": np.where(kind == 2, collection - 3, 0),
        "priority": rng.choice([0, 25, 103, 118, 200, 360], jobs)[job],
        "scheduling_class": rng.integers(0, 4, jobs)[job],
        "cpu": cpu,
        "memory": memory,
        "start": start,
        "end": start + 1_000_000 + rng.exponential(4 * WINDOW_US, size).astype(np.int64),
        "ending": np.where(evicted, Event.EVICT, rng.choice(endings, size, p=[0.1, 0.45, 0.44, 0.01])),
    }


def _instance_events(rng: np.random.Generator, tasks: Columns) -> pa.Table:
    size = len(tasks["start"])
    start, end = tasks["start"], tasks["end"]
    submitted = np.maximum(start - rng.integers(0, 2, size) * rng.integers(0, LONGEST_WAIT_US, size), 0)
    steps: list[tuple[Any, NDArray[np.int64], float]] = [
        (Event.SUBMIT, submitted, 1),
        (Event.ENABLE, submitted, 0.8),
        (Event.SCHEDULE, start, 1),
        (Event.UPDATE_RUNNING, (start + end) // 2, 0.4),
        (tasks["ending"], np.where(rng.random(size) < 0.001, AFTER_TRACE, end), 0.97),
    ]
    kept = np.concatenate([rng.random(size) < chance for _, _, chance in steps])
    event = np.concatenate([np.broadcast_to(code, size) for code, _, _ in steps])[kept]
    task = {name: np.tile(values, len(steps))[kept] for name, values in tasks.items()}
    resized = np.where(event == Event.UPDATE_RUNNING, 1.25, 1)
    rows = len(event)
    return pa.table(
        {
            "time": np.concatenate([time for _, time, _ in steps])[kept],
            "type": event,
            **{name: task[name] for name in ("collection_id", "scheduling_class", "collection_type", "priority")},
            **{name: task[name] for name in ("alloc_collection_id", "instance_index")},
            "machine_id": pa.array(task["machine_id"], mask=(event < Event.SCHEDULE) & (rng.random(rows) < 0.9)),
            "alloc_instance_index": _alloc_index(task),
            "resource_request": _resources(task["cpu"] * resized, task["memory"], missing=rng.random(rows) < 0.002),
            "constraint": pa.ListArray.from_arrays(np.zeros(rows + 1, np.int32), pa.array([], pa.float64())),
        }
    )


def _collection_events(tasks: Columns) -> pa.Table:
    """A job is submitted just before its first task starts, and ends with its last task, as its task 0 did."""
    first = np.flatnonzero(tasks["instance_index"] == 0)
    start, end = np.minimum.reduceat(tasks["start"], first), np.maximum.reduceat(tasks["end"], first)
    submitted = np.maximum(start - LONGEST_WAIT_US, 0)
    ending = np.where(np.isin(tasks["ending"][first], [Event.FAIL, Event.FINISH]), tasks["ending"][first], Event.KILL)
    opening = np.repeat([Event.SUBMIT, Event.ENABLE, Event.SCHEDULE], len(first))
    shared = ("collection_id", "scheduling_class", "collection_type", "priority", "alloc_collection_id")
    return pa.table(
        {
            "time": np.concatenate([submitted, submitted, start, end]),
            "type": np.concatenate([opening, ending]),
            **{name: np.tile(tasks[name][first], 4) for name in shared},
            "user": pa.repeat("synthetic".ljust(44, "="), 4 * len(first)),
        }
    )


def _instance_usage(rng: np.random.Generator, tasks: Columns) -> pa.Table:
    windows = (tasks["end"] - 1) // WINDOW_US - tasks["start"] // WINDOW_US + 1
    owner = np.repeat(np.arange(len(windows)), windows)
    nth = np.arange(len(owner)) - np.repeat(np.cumsum(windows) - windows, windows)
    kept = rng.random(len(owner)) < 0.97
    task = {name: values[owner[kept]] for name, values in tasks.items()}
    opens = (task["start"] // WINDOW_US + nth[kept]) * WINDOW_US
    rows = len(opens)

    def around(request: NDArray[np.float64], share: float) -> NDArray[np.float64]:
        return _coarse(request * rng.lognormal(np.log(share), 0.7, request.shape))

    def distribution(points: int, share: float) -> pa.Array:
        values = np.sort(around(np.repeat(task["cpu"][:, None], points, axis=1), share))
        return pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32) * points, values.ravel())

    return pa.table(
        {
            "start_time": np.maximum(opens, task["start"] // 1_000_000 * 1_000_000),
            "end_time": np.minimum(opens + WINDOW_US, (task["end"] // 1_000_000 + 1) * 1_000_000),
            **{name: task[name] for name in ("collection_id", "instance_index", "machine_id", "alloc_collection_id")},
            "alloc_instance_index": _alloc_index(task),
            "collection_type": task["collection_type"],
            "average_usage": _resources(around(task["cpu"], 0.5), around(task["memory"], 0.6)),
            "maximum_usage": _resources(around(task["cpu"], 1), around(task["memory"], 0.8)),
            "random_sample_usage": pa.StructArray.from_arrays([around(task["cpu"], 0.5)], ["cpus"]),
            "assigned_memory": task["memory"],
            "page_cache_memory": around(task["memory"], 0.1),
            "cycles_per_instruction": rng.lognormal(0.4, 0.5, rows).astype(np.float32).astype(float),
            "memory_accesses_per_instruction": rng.lognormal(-5, 0.7, rows).astype(np.float32).astype(float),
            "sample_rate": np.where(rng.random(rows) < 0.3, 0.996666669845581, 1),
            "cpu_usage_distribution": distribution(11, 0.5),
            "tail_cpu_usage_distribution": distribution(9, 0.9),
        }
    )


def _amounts(rng: np.random.Generator, size: int, median: float, spread: float) -> NDArray[np.float64]:
    return _coarse(np.minimum(rng.lognormal(np.log(median), spread, size), 0.6))


def _coarse(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Google keeps about ten significant bits, which gives its long decimals."""
    mantissa, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.round(mantissa * 1024) / 1024, exponent))


def _alloc_index(task: Columns) -> NDArray[np.int64]:
    return np.where(task["alloc_collection_id"] != 0, task["instance_index"], -1)


def _resources(cpus: NDArray[Any], memory: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> pa.Array:
    mask = None if missing is None else pa.array(missing)
    return pa.StructArray.from_arrays([cpus, memory], ["cpus", "memory"], mask=mask)


def json_lines(table: pa.Table) -> bytes:
    """As BigQuery exports them: integers in quotes, and null fields left out."""
    lines = pc.binary_join_element_wise(_json(table.to_struct_array().combine_chunks()), "\n", "")
    return bytes(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer())


def _json(values: pa.Array) -> pa.Array:
    def between(before: str, texts: pa.Array, after: str = "") -> pa.Array:
        return pc.binary_join_element_wise(before, texts, after, "")

    if pa.types.is_struct(values.type):
        fields = zip(values.type.names, values.flatten(), strict=True)
        members = [between(f',"{name}":', _json(field)).fill_null("") for name, field in fields]
        joined = pc.binary_replace_slice(pc.binary_join_element_wise(*members, ""), 0, 1, "")
        return pc.if_else(values.is_valid(), between("{", joined, "}"), None)
    if pa.types.is_list(values.type):
        return between("[", pc.binary_join(values.cast(pa.list_(pa.string())), ","), "]")
    texts = values.cast(pa.string())
    return texts if pa.types.is_floating(values.type) else between('"', texts, '"')
