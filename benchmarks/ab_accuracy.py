"""How often `ab`, with its defaults, tells identical sides apart, and how often it finds a slowdown of 10 %.

The targets are at most 5 % and at least 90 %. The seeded trials feed simulated runs to the real procedure. With
`--real N`, N more trials of each kind run the command against servers that compute, beside a load that drifts.

    python benchmarks/ab_accuracy.py [--real N]     # 1 minute; a real trial takes up to a minute more
"""

import argparse
import json
import math
import random
import statistics
import sys
import tempfile
import time
from itertools import count

from http_servers import FORK, OK, serving
from timing import PERF_ASSETS, timed

from perf_assets.benchmarks.ab.experiment import Experiment
from perf_assets.benchmarks.ab.options import AbOptions
from perf_assets.benchmarks.model import Metric

TRIALS = 1000
MOST_FALSE, LEAST_FOUND = 0.05, 0.9
DIFFERENT = {"regression", "improvement", "change"}
# Each metric's own noise, as a multiple of the noise that all metrics of a run share.
OWN_NOISE = {"p50_latency": 0.3, "p90_latency": 0.7, "p95_latency": 1, "p99_latency": 3, "throughput_rps": 0.3}


def steady(rng):
    return (0 for _ in count())


def ramp(rng):
    return (0.02 * run for run in count())


def wave(rng):
    phase = rng.uniform(0, math.tau)
    return (0.2 * math.sin(phase + run * math.tau / 40) for run in count())


def walk(rng):
    level = 0
    while True:
        yield (level := level + rng.gauss(0, 0.03))


def spikes(rng):
    return (0.15 * (rng.random() < 0.05) for _ in count())


BACKGROUNDS = {
    "steady": steady,
    "2 % slower each run": ramp,
    "a wave of 20 %": wave,
    "a random walk of 3 % a run": walk,
    "one run in 20 is 15 % slower": spikes,
}


def simulated(seed, background, noise, slowdown):
    rng = random.Random(seed)
    levels = background(rng)

    def measure(side):
        level = next(levels) + rng.gauss(0, noise) + math.log(slowdown) * (side == "B")
        metrics = {}
        for name, own in OWN_NOISE.items():
            time_ms = 10 * math.exp(level + rng.gauss(0, own * noise))
            is_rate = name.endswith("rps")
            metrics[name] = Metric(name, 1000 / time_ms if is_rate else time_ms, None, "higher" if is_rate else "lower")
        return metrics

    experiment = Experiment(AbOptions(suite="simulated"))
    experiment.run(measure)
    return {each.verdict for each in experiment.judged}, len(experiment.pairs)


def computing(steps):
    def answer():
        sum(range(steps))
        return 0, OK

    return answer


def drifting_load(seed):
    """Keeps a core busy for between none and all of each 20 ms, in a wave of a minute."""
    phase = random.Random(seed).uniform(0, math.tau)
    while True:
        now = time.monotonic()
        share = (1 + math.sin(phase + now * math.tau / 60)) / 2
        while time.monotonic() < now + 0.02 * share:
            pass
        time.sleep(0.02 * (1 - share))


def real(seed, slowdown):
    background = FORK.Process(target=drifting_load, args=(seed,), daemon=True)
    background.start()
    with (
        serving(computing(200_000)) as (a, _),
        serving(computing(round(200_000 * slowdown))) as (b, _),
        tempfile.TemporaryDirectory() as data,
    ):
        options = ["--a", a, "--b", b, "--both", "--concurrency 1 --duration-s 1 --warm-up-s 0.1", "--format", "json"]
        rows = json.loads(timed(*PERF_ASSETS, "ab", "http", *options, data=data, statuses=(0, 1)).output)
    background.kill()
    return {row["verdict"] for row in rows}, rows[0]["pairs"]


def report(name, same, slower):
    false = statistics.fmean(bool(verdicts & DIFFERENT) for verdicts, _ in same)
    found = statistics.fmean("regression" in verdicts for verdicts, _ in slower)
    pairs = statistics.median(pairs for _, pairs in slower)
    print(f"{name:<42}{len(same):>7}{false:>14.1%}{found:>8.1%}{pairs:>14g}", flush=True)
    return false <= MOST_FALSE and found >= LEAST_FOUND


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=int, default=0, metavar="N")
    real_trials = parser.parse_args().real
    print(f"{'noise of a run, background':<42}{'trials':>7}{'false alarms':>14}{'found':>8}{'median pairs':>14}")
    met = []
    for noise in (0.02, 0.04):
        for name, background in BACKGROUNDS.items():
            outcomes = [[simulated(seed, background, noise, by) for seed in range(TRIALS)] for by in (1, 1.1)]
            met.append(report(f"{noise:.0%}, {name}", *outcomes))
    outcomes = [[simulated(seed, steady, 0.08, by) for seed in range(TRIALS)] for by in (1, 1.1)]
    report("8%, steady: too noisy for 20 pairs", *outcomes)
    if real_trials:
        outcomes = [[real(seed, by) for seed in range(real_trials)] for by in (1, 1.1)]
        met.append(report("real servers, drifting load", *outcomes))
    if not all(met):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
