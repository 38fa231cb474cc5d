"""The whole study, whole process, in turn with its own SQL run by plain DuckDB over the raw shards.

    python benchmarks/study.py FOLDER [--cells parquet-55m crowded-10m crowded-100m] [--rounds 3]

The synthetic cells are generated in FOLDER if they are not there. `study` starts from the rows that `trace` parsed,
and also publishes, draws ten charts and records a Dagster run. All must agree on every row. The targets: twice
DuckDB's speed on 50 M rows or more, memory within the limit of 2 GB, and time in proportion to the rows. The crowded
cells, one ten times the other, are for the last two, and so are run without DuckDB.
"""

import os
import sys
import tempfile
from pathlib import Path

import duckdb
import pandas as pd
from rounds import BASELINES, generated, parse_options, run_rounds
from timing import PERF_ASSETS, timed

from perf_assets.notebook import Study
from perf_assets.study.analyses import ANALYSES

PEERS = {"duckdb": [], "duckdb, shared": ["--shared"]}


def check_equal(data, theirs):
    for name in ANALYSES:
        expected = duckdb.sql(f"FROM '{theirs / name}.parquet' ORDER BY ALL").df()
        found = Study(data).sql(f"SELECT {', '.join(expected.columns)} FROM {name} ORDER BY ALL")
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-12, obj=name)


def one_round(cell):
    with tempfile.TemporaryDirectory(dir=cell.parent) as scratch:
        data = Path(scratch, "data")
        times = {"trace": timed(*PERF_ASSETS, "trace", cell, "--cell", "synthetic", data=data)}
        times["study"] = timed(*PERF_ASSETS, "study", "synthetic", data=data)
        times["nothing changed"] = timed(*PERF_ASSETS, "study", "synthetic", data=data)
        for name, options in PEERS.items() if cell.name.startswith("parquet") else ():
            times[name] = timed(sys.executable, BASELINES / "study_duckdb.py", cell, Path(scratch, name), *options)
            check_equal(data, Path(scratch, name))
        return times


def main():
    os.environ["PERF_ASSETS_MEMORY_LIMIT_MB"] = "2000"
    options = parse_options(__doc__, ["parquet-55m", "crowded-10m", "crowded-100m"])
    seconds = {}
    for name in options.cells:
        median = run_rounds(one_round, generated(options.folder, name), options.rounds)
        seconds[name] = median["study"]
        for peer in (peer for peer in PEERS if peer in median):
            with_trace = median[peer] / (median["trace"] + median["study"])
            print(f"  study: {median[peer] / median['study']:.2f}x {peer} (target 2x); {with_trace:.2f}x with trace")
    if seconds.keys() >= {"crowded-10m", "crowded-100m"}:
        print(f"Ten times the rows: {seconds['crowded-100m'] / seconds['crowded-10m']:.1f}x the time")


if __name__ == "__main__":
    main()
