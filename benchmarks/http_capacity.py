"""`bench http --find-capacity` with its defaults, on servers whose capacity is known.

The target is a result within 15 % below the truth, in under 90 s for the whole command.

    python benchmarks/http_capacity.py      # about 5 minutes
"""

import json
import sys
import tempfile

from http_servers import queueing, serving
from timing import PERF_ASSETS, timed

MOST_BELOW, MOST_S = 0.15, 90
# What it is, its capacity, its workers, the wait beyond which it refuses, and the p99 to hold.
SERVERS = [
    ("one worker of 40 ms", 25, 1, None, 500),
    ("8 workers of 50 ms", 160, 8, None, 100),
    ("the same, with a lax limit", 160, 8, None, 5000),
    ("refuses what would wait 20 ms", 900, 4, 0.02, 200),
    ("64 workers of 10 ms", 6400, 64, None, 100),
]


def main():
    print(f"{'server':<32}{'p99 ms':>7}{'capacity':>10}{'found':>8}{'ratio':>7}{'seconds':>9}")
    missed = False
    for name, capacity, workers, most_wait_s, p99_ms in SERVERS:
        with serving(queueing(capacity, workers, most_wait_s)) as (url, _), tempfile.TemporaryDirectory() as data:
            options = ["--find-capacity", "--p99-ms", p99_ms, "--format", "json"]
            run = timed(*PERF_ASSETS, "bench", "http", url, *options, data=data)
        [found] = (row["value"] for row in json.loads(run.output) if row["name"] == "capacity_rps")
        print(f"{name:<32}{p99_ms:>7}{capacity:>10}{found:>8g}{found / capacity:>7.2f}{run.seconds:>9.0f}", flush=True)
        missed |= not 1 - MOST_BELOW <= found / capacity <= 1 or run.seconds >= MOST_S
    if missed:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
