"""What the comparisons on synthetic cells share: their options, their cells and their rounds."""

import argparse
import gzip
import statistics
from collections import defaultdict
from functools import partial
from pathlib import Path

from timing import PERF_ASSETS, timed

from perf_assets.store.files import staged
from perf_assets.traces.synthetic import write_cell

BASELINES = Path(__file__).parent / "baselines"
COUNTS = "SELECT measure, resource, bucket, outcome, events FROM figure8"
# 325 machines give a usage shard of about 630,000 rows, as Google's Parquet shards have.
CELLS = {
    "parquet-55m": {"machines": 15_700, "file_format": "parquet"},
    "parquet-11m": {"machines": 3150, "file_format": "parquet"},
    "json-11m": {"machines": 3150},
    "json-3m": {"machines": 850, "machines_per_shard": 200},
    "crowded-10m": {"machines": 2800, "file_format": "parquet", "crowding": 100},
    "crowded-100m": {"machines": 28_000, "file_format": "parquet", "crowding": 100},
    "shards-13000": {"machines": 6500, "machines_per_shard": 1, "file_format": "parquet"},
}


def parse_options(description, cells):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--cells", nargs="+", choices=cells, default=list(cells))
    parser.add_argument("--rounds", type=int, default=3)
    return parser.parse_args()


def generated(folder, name):
    """The folder of that synthetic cell, which is written first if it is not there."""
    if not (cell := folder / name).exists():
        options = {"seed": 1, "machines_per_shard": 325, "compress": partial(gzip.compress, compresslevel=6)}
        with staged(cell) as draft:
            write_cell(draft, **options | CELLS[name])
    return cell


def counts(data):
    return timed(*PERF_ASSETS, "sql", COUNTS, "--format", "csv", data=data)


def run_rounds(one_round, cell, rounds):
    """Prints the timings that `one_round(cell)` names, and returns the median seconds of each."""
    runs = defaultdict(list)
    for _ in range(rounds):
        for name, run in one_round(cell).items():
            runs[name].append(run)
    median = {name: statistics.median(run.seconds for run in its) for name, its in runs.items()}
    print(cell.name)
    for name, its in runs.items():
        cpu_s, peak_mb = statistics.median(run.cpu_seconds for run in its), max(run.peak_mb for run in its)
        spread = f"({min(its).seconds:.2f} to {max(its).seconds:.2f})"
        print(f"  {name:<16}{median[name]:6.2f} s {spread:<18}{cpu_s:6.1f} CPU s{peak_mb:7.0f} MB")
    return median
