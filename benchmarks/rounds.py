"""What the comparisons on one synthetic cell share: their options, their cell and their rounds."""

import argparse
import gzip
import statistics
from collections import defaultdict
from functools import partial
from pathlib import Path

from timing import PERF_ASSETS, timed

from perf_assets.traces.synthetic import write_cell

COUNTS = "SELECT measure, resource, bucket, outcome, events FROM figure8"


def counts(data):
    return timed(*PERF_ASSETS, "sql", COUNTS, "--format", "csv", data=data)


def run_rounds(one_round, description, machines):
    """Prints the timings that `one_round(baseline, cell)` names, and returns the median seconds of each."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("cell", type=lambda text: Path(text).resolve())
    parser.add_argument("--machines", type=int, default=machines)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not options.cell.exists():
        write_cell(options.cell, options.machines, compress=partial(gzip.compress, compresslevel=6))

    runs = defaultdict(list)
    for _ in range(options.rounds):
        for name, run in one_round(options.baseline, options.cell).items():
            runs[name].append(run)
    median = {name: statistics.median(run.seconds for run in its) for name, its in runs.items()}
    for name, its in runs.items():
        cpu_s, peak_mb = statistics.median(run.cpu_seconds for run in its), max(run.peak_mb for run in its)
        spread = f"{min(its).seconds:.2f} to {max(its).seconds:.2f}"
        print(f"{name:<16}{median[name]:6.2f} s ({spread}){cpu_s:7.1f} CPU s{peak_mb:6.0f} MB")
    return median
