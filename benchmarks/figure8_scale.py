"""Time, memory and disk of the local engine as a cell grows tenfold, to 100 M rows, and on 13,000 small shards.

    python benchmarks/figure8_scale.py FOLDER [--cells crowded-10m crowded-100m shards-13000]

The synthetic cells are generated in FOLDER if they are not there. In the crowded ones, one machine and one job per
shard are a hundred times the usual size. The targets: memory within the limit of 2 GB, at most 30 bytes of disk a row
at the peak, and time in proportion to the rows.
"""

import json
import os
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from rounds import generated, parse_options
from timing import PERF_ASSETS, timed

# Cell f's usage rows and cell a's events.
REAL_ROWS = 7_707_808_700 + 1_717_317_922
RUNS = {"cold": [], "other edges": ["--request-edges", "0.1"], "machine utilization": ["--machine-utilization"]}


def size_of(folder):
    with suppress(FileNotFoundError):
        return sum(entry.stat().st_size for entry in folder.rglob("*"))
    return 0


def measure(cell):
    with tempfile.TemporaryDirectory(dir=cell.parent) as scratch:
        data, spilled, done = Path(scratch), [0], threading.Event()

        def watch():
            while not done.wait(0.25):
                spilled.append(size_of(data / "spill"))

        threading.Thread(target=watch, daemon=True).start()
        runs = {name: timed(*PERF_ASSETS, "trace", cell, *options, data=data) for name, options in RUNS.items()}
        done.set()
        query = "SELECT sum(row_count) AS n FROM trace_files"
        rows = json.loads(timed(*PERF_ASSETS, "sql", query, "--format", "json", data=data).output)[0]["n"]
        parsed, spill = size_of(data / "parsed") / rows, max(spilled) / rows
    print(f"{cell.name}: {rows:,} rows, {parsed:.1f} bytes a row parsed and {spill:.1f} of spill (at most 30 in all)")
    for name, run in runs.items():
        print(f"  {name:<20}{run.seconds:6.1f} s{run.cpu_seconds:7.1f} CPU s{run.peak_mb:6.0f} MB")
    return rows, runs["cold"]


def main():
    os.environ["PERF_ASSETS_MEMORY_LIMIT_MB"] = "2000"
    options = parse_options(__doc__, ["crowded-10m", "crowded-100m", "shards-13000"])
    results = {name: measure(generated(options.folder, name)) for name in options.cells}
    if results.keys() >= {"crowded-10m", "crowded-100m"}:
        (few, small), (rows, large) = results["crowded-10m"], results["crowded-100m"]
        print(
            f"{rows / few:.1f}x the rows: {large.seconds / small.seconds:.1f}x the time, "
            f"{large.peak_mb / small.peak_mb:.1f}x the memory"
        )
        hours = REAL_ROWS / rows / 3600
        print(
            f"ESTIMATE for a real cell of {REAL_ROWS:,} rows: {large.seconds * hours:.1f} h, "
            f"{large.cpu_seconds * hours:.1f} core hours"
        )


if __name__ == "__main__":
    main()
