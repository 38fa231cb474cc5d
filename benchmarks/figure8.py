"""Figure 8, whole process, in turn with a DuckDB script and a ClickHouse script on one synthetic cell.

    python benchmarks/figure8.py BASELINES CELL [--machines 2900] [--rounds 3]

BASELINES holds figure8_duckdb.py and figure8_clickhouse.py, which take a cell's folder and print its counts. CELL is
generated if it does not exist: 2,900 machines give 10 M rows. All three must agree on every count.
"""

import argparse
import gzip
import statistics
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from timing import COUNTS, PERF_ASSETS, timed

from perf_assets.traces.synthetic import write_cell

TARGETS = {"cold": 2, "one shard added": 3, "other edges": 3}


def one_round(baselines, cell):
    with tempfile.TemporaryDirectory() as scratch:
        cold, warm, links = (Path(scratch, name) for name in ("cold", "warm", "synthetic"))
        times = {
            name: timed(sys.executable, baselines / f"figure8_{name}.py", cell) for name in ("duckdb", "clickhouse")
        }
        times["cold"] = timed(*PERF_ASSETS, "trace", cell, "--cell", "synthetic", data=cold)

        links.mkdir()
        *shards, last = sorted(cell.iterdir(), key=lambda shard: shard.stat().st_size)
        for shard in shards:
            (links / shard.name).symlink_to(shard)
        timed(*PERF_ASSETS, "trace", links, data=warm)
        (links / last.name).symlink_to(last)
        times["one shard added"] = timed(*PERF_ASSETS, "trace", links, data=warm)

        ours = [timed(*PERF_ASSETS, "sql", COUNTS, "--format", "csv", data=data) for data in (cold, warm)]
        if len({frozenset(run.output.split()) for run in (*ours, times["duckdb"], times["clickhouse"])}) != 1:
            sys.exit("The counts differ.")
        times["other edges"] = timed(*PERF_ASSETS, "trace", links, "--reservation-edges", "0.5,0.9", data=warm)
        return times | {"sql": ours[0], "--help": timed(*PERF_ASSETS, "--help")}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("baselines", type=Path)
    parser.add_argument("cell", type=lambda text: Path(text).resolve())
    parser.add_argument("--machines", type=int, default=2900)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not options.cell.exists():
        write_cell(options.cell, options.machines, compress=partial(gzip.compress, compresslevel=6))

    runs = defaultdict(list)
    for _ in range(options.rounds):
        for name, run in one_round(options.baselines, options.cell).items():
            runs[name].append(run)
    median = {name: statistics.median(run.seconds for run in its) for name, its in runs.items()}
    for name, its in runs.items():
        line = f"{name:<16}{median[name]:6.2f} s ({min(its).seconds:.2f} to {max(its).seconds:.2f})"
        line += (
            f"{statistics.median(run.cpu_seconds for run in its):6.1f} CPU s{max(run.peak_mb for run in its):6.0f} MB"
        )
        if name in TARGETS:
            line += f"  {median['duckdb'] / median[name]:.2f}x DuckDB (target {TARGETS[name]}x)"
            line += f", {median['clickhouse'] / median[name]:.2f}x ClickHouse"
        print(line)


if __name__ == "__main__":
    main()
