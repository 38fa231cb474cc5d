"""Figure 8, whole process, in turn with a DuckDB script and a ClickHouse script on one synthetic cell.

    python benchmarks/figure8.py BASELINE CELL [--machines 2900] [--rounds 3]

BASELINE holds figure8_duckdb.py and figure8_clickhouse.py, which take a cell's folder and print its counts. CELL is
generated if it does not exist: 2,900 machines give 10 M rows. All three must agree on every count.
"""

import sys
import tempfile
from pathlib import Path

from rounds import counts, run_rounds
from timing import PERF_ASSETS, timed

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

        ours = [counts(data) for data in (cold, warm)]
        if len({frozenset(run.output.split()) for run in (*ours, times["duckdb"], times["clickhouse"])}) != 1:
            sys.exit("The counts differ.")
        times["other edges"] = timed(*PERF_ASSETS, "trace", links, "--reservation-edges", "0.5,0.9", data=warm)
        return times | {"sql": ours[0], "--help": timed(*PERF_ASSETS, "--help")}


def main():
    median = run_rounds(one_round, __doc__, machines=2900)
    for name, target in TARGETS.items():
        duckdb, clickhouse = (median[peer] / median[name] for peer in ("duckdb", "clickhouse"))
        print(f"{name}: {duckdb:.2f}x DuckDB (target {target}x), {clickhouse:.2f}x ClickHouse")


if __name__ == "__main__":
    main()
