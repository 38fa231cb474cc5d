"""Figure 8 on Spark `local[2]`, whole process, in turn with a script of the original's design on one synthetic cell.

    python benchmarks/spark.py BASELINE CELL [--machines 850] [--rounds 3]

BASELINE is figure8_spark_rdd.py, which takes a cell's folder. CELL is generated if it does not exist: 850 machines
give 3 M rows. The baseline's join loses events, so Spark's counts are held against the local engine's instead.
"""

import os
import sys
import tempfile

from rounds import counts, run_rounds
from timing import PERF_ASSETS, timed

TARGET = 5
ENGINES = {"spark": ["--spark-master", "local[2]"], "local": ["--engine", "local"]}


def one_round(baseline, cell):
    times, results = {}, set()
    for name, options in ENGINES.items():
        with tempfile.TemporaryDirectory() as data:
            times[name] = timed(*PERF_ASSETS, "trace", cell, "--cell", "synthetic", *options, data=data)
            results.add(frozenset(counts(data).output.split()))
    if len(results) != 1:
        sys.exit("The engines' counts differ.")
    return times | {"baseline": timed(sys.executable, baseline, cell)}


def main():
    # For the baseline, which would otherwise run some other Python and listen on the machine's address.
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    median = run_rounds(one_round, __doc__, machines=850)
    print(f"Spark is {median['baseline'] / median['spark']:.1f}x the baseline (target {TARGET}x).")


if __name__ == "__main__":
    main()
