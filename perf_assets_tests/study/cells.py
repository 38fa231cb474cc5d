"""Random cells, dense in ties, nulls and the trace's special times."""

import random

from perf_assets.notebook import Study
from perf_assets_tests.study.reference import AFTER, HOUR, OPENS
from perf_assets_tests.traces.cells import write

AMOUNTS = {"instance_events": "resource_request", "instance_usage": "average_usage", "machine_events": "capacity"}
WINDOW = 300 * 10**6


def random_cell(seed, jobs=25):
    rng = random.Random(seed)
    moments = [0, 0, OPENS, HOUR, AFTER, *(rng.randrange(OPENS // 2, 5 * HOUR) for _ in range(25))]
    moments += [moment + rng.choice([1, 10**5, 10**7]) for moment in moments[5:]]

    def amounts():
        return {name: rng.choice([None, 0.0, 0.0125, 0.03, rng.random()]) for name in ("cpu", "memory")}

    tables = {"instance_events": [], "instance_usage": [], "collection_events": [], "machine_events": []}
    for number in range(jobs):
        job = {"collection_id": 168846390496 + 7 * number, "collection_type": int(rng.random() < 0.15)}
        job["alloc_collection_id"] = rng.choice([0, 0, None, 5])
        priorities = rng.sample([None, 0, 25, 103, 118, 200, 360], 2)
        for _ in range(rng.randrange(6)):
            time = rng.choice([*moments, 7 * HOUR])
            tables["collection_events"].append(job | {"time": time, "type": rng.choice([0, 0, 2, 3, 3, 5, 6, 7, 9])})
        for index in range(rng.choice([0, 1, 1, 2, 5])):
            task = job | {"instance_index": index}
            length = rng.choice([1, 3, 6, 12, 50])
            types = [0, *rng.choices([0, 0, 1, 2, 3, 3, 3, 4, 5, 6, 7, 8, 9, 10], k=length), rng.choice([3, 6, 6])]
            for time, code in zip(sorted(rng.choices(moments, k=len(types))), types, strict=True):
                placement = {"machine_id": rng.choice([None, 0, -1, 1, 2, 3, 4]), "priority": rng.choice(priorities)}
                own = {"time": time, "type": code, "scheduling_class": rng.choice([None, 0, 3])}
                tables["instance_events"].append(task | placement | own | amounts())
            for _ in range(rng.randrange(5)):
                start = rng.randrange(1, 66) * WINDOW + rng.choice([0, 0, 10**8])
                window = {"start_time": start, "end_time": start + rng.choice([10**6, 2 * 10**8])}
                tables["instance_usage"].append(task | window | {"machine_id": rng.randrange(1, 6)} | amounts())
    finite = [moment for moment in moments if moment != AFTER][:8]
    for machine in range(1, 9):
        for code in [1, *rng.choices([1, 2, 2, 3], k=rng.randrange(5))]:
            cpu, memory = rng.choice([(None, None), (0.5, 0.25), (0.5, 0.5), (1.0, 0.5)])
            event = {"time": rng.choice(finite), "machine_id": machine, "type": code}
            tables["machine_events"].append(event | {"cpu": cpu, "memory": memory})
    return tables


def write_cell(folder, tables, seed=0, shards=1, suffix="json"):
    """Shuffled, and cut into that many shards of each table."""
    rng = random.Random(seed)
    for name, rows in tables.items():
        shuffled = rng.sample(rows, len(rows))
        for number in range(shards):
            write(folder / f"{name}-{number:012d}.{suffix}", [_nested(name, row) for row in shuffled[number::shards]])
    return folder


def _nested(table, row):
    plain = {name: value for name, value in row.items() if name not in ("cpu", "memory")}
    return plain | ({AMOUNTS[table]: {"cpus": row["cpu"], "memory": row["memory"]}} if table in AMOUNTS else {})


def studied(data, folder, cell="x", **edges):
    study = Study(data)
    study.read(folder, cell=cell)
    study.update(cell, **edges)
    return study


def save_query(store, name, text, encoding="utf-8"):
    store.layout.analyses.mkdir(parents=True, exist_ok=True)
    (store.layout.analyses / name).write_text(text, encoding)
