"""`bench http` beside wrk, k6 and Locust: CPU for each request. Then its percentiles beside the truth.

Each tool keeps 100 requests going on one core, against a trivial server on another. CPU time of all its processes and
the server's count of requests are read twice in the midst of a run, so no tool pays for its start or its summary.

    python benchmarks/http_load.py          # with wrk, k6 and locust on PATH; Linux; about 2 minutes
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from http_servers import FORK, serving, stalling
from timing import PERF_ASSETS, timed

ROUNDS, CONCURRENCY = 3, 100
RUN_S, SETTLE_S, WINDOW_S = 6, 1.5, 3
MOST_RATIO = {"wrk": 2, "k6": 1 / 3, "locust": 1 / 3}
MOST_ERROR_MS = 3

K6_SCRIPT = """
import http from "k6/http";
export const options = {discardResponseBodies: true};
export default function () { http.get(__ENV.URL); }
"""
LOCUST_SCRIPT = """
from locust import FastHttpUser, task

class User(FastHttpUser):
    @task
    def get(self):
        self.client.get("")
"""


def commands(url, folder):
    (folder / "k6.js").write_text(K6_SCRIPT)
    (folder / "locustfile.py").write_text(LOCUST_SCRIPT)
    lines = {
        "perf-assets": f"bench http {url} --concurrency {CONCURRENCY} --warm-up-s 0 --duration-s {RUN_S}",
        "wrk": f"wrk -t1 -c{CONCURRENCY} -d{RUN_S}s {url}",
        "k6": f"k6 run --no-usage-report --address= -q -u {CONCURRENCY} -d {RUN_S}s -e URL={url} k6.js",
        "locust": f"locust --headless --only-summary -u {CONCURRENCY} -r {CONCURRENCY} -t {RUN_S}s -H {url}",
    }
    return {name: PERF_ASSETS * (name == "perf-assets") + line.split() for name, line in lines.items()}


def cpu_us_per_request(command, count, folder, core):
    before = count.value
    environment = os.environ | {"PERF_ASSETS_DATA": str(folder / "data")}
    pinned = ["taskset", "-c", str(core), *command]
    with psutil.Popen(pinned, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as tool:

        def reading():
            return sum(sum(each.cpu_times()[:2]) for each in [tool, *tool.children(recursive=True)]), count.value

        while count.value == before:
            if tool.poll() is not None:
                sys.exit(f"{command} sent nothing:\n{tool.stderr.read().decode()}")
            time.sleep(0.05)
        time.sleep(SETTLE_S)
        first = reading()
        time.sleep(WINDOW_S)
        last = reading()
        tool.communicate()
    return (last[0] - first[0]) / (last[1] - first[1]) * 1e6


def compare_cpu(folder):
    cores = sorted(os.sched_getaffinity(0))
    with serving(core=cores[-1]) as (url, count):
        tools = commands(url, folder)
        rounds = [[cpu_us_per_request(tool, count, folder, cores[0]) for tool in tools.values()] for _ in range(ROUNDS)]
    costs = dict(zip(tools, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    own = costs.pop("perf-assets")
    print(f"CPU microseconds per request at concurrency {CONCURRENCY}, median of {ROUNDS} rounds")
    print(f"{'tool':<12}{'CPU':>7}{'ours / its':>12}{'target':>8}\n{'perf-assets':<12}{own:>7.1f}")
    for name, cost in costs.items():
        print(f"{name:<12}{cost:>7.1f}{own / cost:>12.2f}{MOST_RATIO[name]:>8.2f}")
    return all(own / cost <= MOST_RATIO[name] for name, cost in costs.items())


def compare_percentiles(folder):
    """Two of ten seconds are a stall, so the slowest fifth of the requests waits evenly from 0 to 2 s more.

    The server needs a while to write all the replies that it held, so the truth is what it timed itself.
    """
    rate, warm_up_s, duration_s = 400, 1, 10
    held_s = FORK.RawArray("d", rate * (warm_up_s + duration_s))
    with serving(stalling(0.02, from_s=5, until_s=7), held_s=held_s) as (url, _):
        options = ["--rate", rate, "--warm-up-s", warm_up_s, "--duration-s", duration_s, "--format", "json"]
        output = timed(*PERF_ASSETS, "bench", "http", url, *options, data=folder / "data").output
    measured = {row["name"]: row["value"] for row in json.loads(output)}
    held_ms = [1000 * seconds for seconds in statistics.quantiles(held_s[rate * warm_up_s :], n=100)]
    print(f"\nLatency in ms with a delay of 20 ms and one stall of 2 s in {duration_s} s, at {rate} a second")
    print(f"{'':<4}{'designed':>10}{'server':>10}{'measured':>10}")
    agrees = True
    for percent, designed_ms in {50: 20, 90: 1020, 95: 1520, 99: 1920}.items():
        true_ms, found_ms = held_ms[percent - 1], measured[f"p{percent}_latency"]
        print(f"p{percent:<3}{designed_ms:>10}{true_ms:>10.1f}{found_ms:>10.1f}")
        agrees &= abs(found_ms - true_ms) <= max(MOST_ERROR_MS, true_ms / 100)
    return agrees


def main():
    if missing := [name for name in MOST_RATIO if not shutil.which(name)]:
        sys.exit(f"Not on PATH: {', '.join(missing)}. Debian has wrk, conda-forge k6, and PyPI locust.")
    with tempfile.TemporaryDirectory() as folder:
        met = [compare_cpu(Path(folder)), compare_percentiles(Path(folder))]
    if not all(met):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
