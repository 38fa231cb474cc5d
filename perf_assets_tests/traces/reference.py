"""Figure 8 by its definition, one observation at a time, sharing nothing with the engine."""

import math
from collections import Counter
from fractions import Fraction

NAMES = {4: "EVICT", 5: "FAIL", 6: "FINISH", 7: "KILL", 8: "LOST"}


def whole(value):
    return math.floor(value * 1e9 + 0.5)


def pair(row, field):
    values = [(row.get(field) or {}).get(name) for name in ("cpus", "memory")]
    return None if None in values else tuple(map(whole, values))


def key(row):
    return row["machine_id"], row["collection_id"], row["instance_index"]


def capacity_at(machines, machine_id, time):
    stated = sorted(
        (row["time"], capacity)
        for row in machines
        if row["machine_id"] == machine_id and row["type"] in (1, 3) and not row.get("missing_data_reason")
        if (capacity := pair(row, "capacity")) and min(capacity) > 0
    )
    return ([entry for entry in stated if entry[0] <= time] or stated[:1] or [(0, None)])[-1][1]


def own_usage(usage, hold):
    windows = sorted(
        (row["start_time"], row["end_time"], pair(row, "average_usage")) for row in usage if key(row) == key(hold)
    )
    begun = [window for window in windows if window[0] <= hold["time"]]
    if begun:
        return begun[-1][2] if hold["time"] < begun[-1][1] or len(begun) < len(windows) else None
    return windows[0][2] if windows and windows[0][0] - hold["time"] <= 300_000_000 else None


def summed(rows, field):
    amounts = [pair(row, field) for row in rows]
    return tuple(sum(amount[resource] for amount in amounts) for resource in (0, 1))


def order(row):
    """By the definition, then by the other fields, so that no tie is left."""
    rest = [
        -1 if row.get(name) is None else row[name] for name in ("priority", "collection_type", "alloc_collection_id")
    ]
    return row["time"], row["type"] in NAMES, row["type"], pair(row, "resource_request") or (), rest


def tier(priority):
    bands = {"free": range(100), "batch": range(100, 116), "mid": range(116, 120), "production": range(120, 1000)}
    return next((name for name, band in bands.items() if priority in band), None)


def count(events, usage, machines, edges):
    counts = Counter()
    for part, observations in slices(events, usage, machines, edges).items():
        counts[part[:4]] += observations
    return counts


def slices(events, usage, machines, edges):
    usage = [row for row in usage if pair(row, "average_usage")]
    events = [
        row
        for row in events
        if (row["machine_id"] or 0) > 0
        if row["type"] in NAMES or (row["type"] in (3, 10) and pair(row, "resource_request"))
    ]
    events.sort(key=order)
    counts = Counter()
    held = set()
    for hold in (row for row in events if row["type"] not in NAMES):
        traits = (tier(hold.get("priority")), hold["time"] == 0, key(hold) not in held)
        held.add(key(hold))
        if hold["collection_type"] == 1:
            continue
        machine_id, time = hold["machine_id"], hold["time"]
        ends = [NAMES[row["type"]] for row in events if key(row) == key(hold) and row["type"] in NAMES]
        latest = {key(row): row for row in events if row["machine_id"] == machine_id and row["time"] <= time}
        holding = [row for row in latest.values() if row["type"] not in NAMES and not row["alloc_collection_id"]]
        running = [
            row
            for row in usage
            if row["machine_id"] == machine_id and not row["alloc_collection_id"]
            if row["start_time"] <= time < row["end_time"]
        ]
        capacity, one = capacity_at(machines, machine_id, time), (10**9, 10**9)
        measures = {
            "request": (pair(hold, "resource_request"), one),
            "reservation": (summed(holding, "resource_request"), capacity),
            "utilization": (own_usage(usage, hold), one),
            "machine_utilization": (running and summed(running, "average_usage"), capacity),
        }
        for measure in edges:
            if all(measures[measure]):
                for resource, amount, out_of in zip(("cpu", "memory"), *measures[measure], strict=True):
                    bucket = sum(Fraction(amount, out_of) >= Fraction(whole(edge), 10**9) for edge in edges[measure])
                    counts[measure, resource, bucket, ends[-1] if ends else "NONE", *traits] += 1
    return counts
