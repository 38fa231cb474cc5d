"""Figure 8, whole process, in turn with a DuckDB script and a ClickHouse script on synthetic cells.

    python benchmarks/figure8.py FOLDER [--cells parquet-55m parquet-11m json-11m] [--rounds 3]

The cells are generated in FOLDER if they are not there. All three programs must agree on every count. The first run
after an installation also compiles the engine's loops, so one untimed run comes first.
"""

import sys
import tempfile
from pathlib import Path

from rounds import BASELINES, counts, generated, parse_options, run_rounds
from timing import PERF_ASSETS, timed

PEERS = ("duckdb", "clickhouse")
COLD_TARGETS = {"parquet-55m": 2.5, "parquet-11m": 1.2, "json-11m": 1.3}


def one_round(cell):
    with tempfile.TemporaryDirectory(dir=cell.parent) as scratch:
        cold, warm, links = (Path(scratch, name) for name in ("cold", "warm", "synthetic"))
        links.mkdir()
        *shards, last = sorted(cell.iterdir(), key=lambda shard: shard.stat().st_size)
        for shard in shards:
            (links / shard.name).symlink_to(shard)
        timed(*PERF_ASSETS, "trace", links, data=warm)

        # The scripts spill into the folder that they run in.
        times = {
            name: timed("env", "-C", scratch, sys.executable, BASELINES / f"figure8_{name}.py", cell) for name in PEERS
        }
        times["cold"] = timed(*PERF_ASSETS, "trace", cell, "--cell", "synthetic", data=cold)
        (links / last.name).symlink_to(last)
        times["one shard added"] = timed(*PERF_ASSETS, "trace", links, data=warm)

        ours = [counts(data) for data in (cold, warm)]
        if len({frozenset(run.output.split()) for run in (*ours, *(times[name] for name in PEERS))}) != 1:
            sys.exit("The counts differ.")
        times["other edges"] = timed(*PERF_ASSETS, "trace", links, "--reservation-edges", "0.5,0.9", data=warm)
        times["nothing changed"] = timed(*PERF_ASSETS, "trace", links, data=warm)
        return times | {"small sql": ours[0]}


def main():
    options = parse_options(__doc__, COLD_TARGETS)
    for name in options.cells:
        median = run_rounds(one_round, generated(options.folder, name), options.rounds)
        fastest = min(PEERS, key=median.get)
        print(
            f"  cold: {median[fastest] / median['cold']:.2f}x {fastest}, the faster peer (target {COLD_TARGETS[name]}x)"
        )
        for run in ("one shard added", "other edges"):
            print(f"  {run}: {median['duckdb'] / median[run]:.2f}x duckdb (target 3x)")
        print(f"  nothing changed: {median['nothing changed'] / median['small sql']:.2f} times a small sql (at most 4)")


if __name__ == "__main__":
    main()
