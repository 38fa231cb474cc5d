"""Figure 8 on Spark `local[2]`, whole process, in turn with a script of the original's design on one synthetic cell.

    python benchmarks/spark.py FOLDER [--rounds 3]

The cell is generated in FOLDER if it is not there. The baseline's join loses events, so Spark's counts are held
against the local engine's instead.
"""

import os
import sys
import tempfile

from rounds import BASELINES, counts, generated, parse_options, run_rounds
from timing import PERF_ASSETS, timed

TARGET = 5
ENGINES = {"local": ["--engine", "local"], "spark": ["--spark-master", "local[2]"]}


def one_round(cell):
    times, results = {}, set()
    for name, options in ENGINES.items():
        with tempfile.TemporaryDirectory() as data:
            times[name] = timed(*PERF_ASSETS, "trace", cell, "--cell", "synthetic", *options, data=data)
            results.add(frozenset(counts(data).output.split()))
    if len(results) != 1:
        sys.exit("The engines' counts differ.")
    return times | {"baseline": timed(sys.executable, BASELINES / "figure8_spark_rdd.py", cell)}


def main():
    # For the baseline, which would otherwise run some other Python and listen on the machine's address.
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    options = parse_options(__doc__, ["json-3m"])
    median = run_rounds(one_round, generated(options.folder, "json-3m"), options.rounds)
    print(f"Spark is {median['baseline'] / median['spark']:.1f}x the baseline (target {TARGET}x).")


if __name__ == "__main__":
    main()
