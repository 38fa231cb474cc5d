"""Figure 8 on Spark `local[2]`, whole process, in turn with a script of the original's design on one synthetic cell.

    python benchmarks/spark.py BASELINE CELL [--machines 850] [--rounds 3]

BASELINE is figure8_spark_rdd.py, which takes a cell's folder. CELL is generated if it does not exist: 850 machines
give 3 M rows. The baseline's join loses events, so Spark's counts are held against the local engine's instead.
"""

import argparse
import gzip
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from timing import COUNTS, PERF_ASSETS, timed

from perf_assets.traces.synthetic import write_cell

TARGET = 5
ENGINES = {"spark": ["--spark-master", "local[2]"], "local": ["--engine", "local"]}


def one_round(baseline, cell):
    seconds, counts = {}, set()
    for name, options in ENGINES.items():
        with tempfile.TemporaryDirectory() as data:
            seconds[name] = timed(*PERF_ASSETS, "trace", cell, "--cell", "synthetic", *options, data=data).seconds
            counts.add(frozenset(timed(*PERF_ASSETS, "sql", COUNTS, "--format", "csv", data=data).output.split()))
    if len(counts) != 1:
        sys.exit("The engines' counts differ.")
    return seconds | {"baseline": timed(sys.executable, baseline, cell).seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("cell", type=lambda text: Path(text).resolve())
    parser.add_argument("--machines", type=int, default=850)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not options.cell.exists():
        write_cell(options.cell, options.machines, compress=partial(gzip.compress, compresslevel=6))
    # For the baseline, which would otherwise run some other Python and listen on the machine's address.
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")

    runs = defaultdict(list)
    for _ in range(options.rounds):
        for name, seconds in one_round(options.baseline, options.cell).items():
            runs[name].append(seconds)
    median = {name: statistics.median(its) for name, its in runs.items()}
    for name, its in runs.items():
        print(f"{name:<10}{median[name]:7.2f} s ({min(its):.2f} to {max(its):.2f})")
    print(f"Spark is {median['baseline'] / median['spark']:.1f}x the baseline (target {TARGET}x).")


if __name__ == "__main__":
    main()
