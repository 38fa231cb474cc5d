"""Time, memory and disk of the local engine as a cell of Parquet shards grows tenfold, to 100 M rows.

    python benchmarks/figure8_scale.py FOLDER [--machines 28000]

The synthetic cells are generated in FOLDER if they are not there. In each, one machine and one job per shard are a
hundred times the usual size. The targets: under 2 GB of memory, and time in proportion to the rows.
"""

import argparse
import json
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from timing import PERF_ASSETS, timed

from perf_assets.traces.synthetic import write_cell

# Cell f's usage rows and cell a's events.
REAL_ROWS = 7_707_808_700 + 1_717_317_922


def size_gb(folder):
    with suppress(FileNotFoundError):
        return sum(file.stat().st_size for file in folder.rglob("*")) / 1e9
    return 0


def measure(cell):
    with tempfile.TemporaryDirectory(dir=cell.parent) as scratch:
        data, spilled, done = Path(scratch), [0], threading.Event()

        def watch():
            while not done.wait(0.25):
                spilled.append(size_gb(data / "spill"))

        threading.Thread(target=watch, daemon=True).start()
        cold = timed(*PERF_ASSETS, "trace", cell, data=data)
        again = timed(*PERF_ASSETS, "trace", cell, "--request-edges", "0.1", data=data)
        machines = timed(*PERF_ASSETS, "trace", cell, "--machine-utilization", data=data)
        done.set()
        query = "SELECT sum(row_count) AS n FROM trace_files"
        rows = json.loads(timed(*PERF_ASSETS, "sql", query, "--format", "json", data=data).output)[0]["n"]
        parsed = size_gb(data / "parsed")
    print(f"{rows:,} rows: parsed {parsed:.2f} GB, spill {max(spilled):.2f} GB")
    for name, run in {"cold": cold, "other edges": again, "machine utilization": machines}.items():
        print(f"  {name:<20}{run.seconds:6.1f} s{run.cpu_seconds:7.1f} CPU s{run.peak_mb:6.0f} MB")
    return rows, cold, parsed, max(spilled)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--machines", type=int, default=28_000)
    options = parser.parse_args()
    results = []
    for machines in (options.machines // 10, options.machines):
        cell = options.folder / f"synthetic-{machines}"
        if not cell.exists():
            write_cell(cell, machines, seed=1, machines_per_shard=325, file_format="parquet", crowding=100)
        results.append(measure(cell))
    (few, small, _, _), (rows, large, parsed, spill) = results
    print(
        f"{rows / few:.1f}x the rows: {large.seconds / small.seconds:.1f}x the time, "
        f"{large.peak_mb / small.peak_mb:.1f}x the memory"
    )
    scale = REAL_ROWS / rows
    print(
        f"ESTIMATE for a real cell of {REAL_ROWS:,} rows: {large.seconds * scale / 3600:.1f} h, "
        f"{large.cpu_seconds * scale / 3600:.1f} core hours, "
        f"{parsed * scale:.0f} GB parsed, {spill * scale:.0f} GB spill"
    )


if __name__ == "__main__":
    main()
