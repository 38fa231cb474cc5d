"""Measures one case of the `serve` suite, given the call that makes its request."""

import random
import time
from dataclasses import dataclass

from perf_assets.benchmarks.load import Call, Load
from perf_assets.benchmarks.model import Measurement, Statistic
from perf_assets.benchmarks.ray.serve import Case, CaseOptions

WARM_UP_S = 0.1
FIXED_RATE_WARM_UP = 20


@dataclass(frozen=True)
class Outcome:
    measurements: list[Measurement]
    client_cpu_s: float
    failure: str | None = None
    skipped: str | None = None
    """Why the times are no measurement."""


def payload(case: Case) -> str:
    return random.Random(0).randbytes(case.payload_size // 2).hex().upper()


async def measure(case: Case, options: CaseOptions, call: Call) -> Outcome:
    load = Load(call, options.timeout_s, case.concurrency)
    cpu_before = time.process_time()
    await _drive(load, case, options)
    cpu_s = time.process_time() - cpu_before
    if load.shortfall and not load.gave_up:
        return Outcome([], cpu_s, skipped=load.shortfall)
    if not load.gave_up:
        return Outcome(_measurements(load, case), cpu_s)
    # The calls that succeeded before a server died are no sample of the case.
    load.end_warm_up()
    return Outcome(_measurements(load, case), cpu_s, f"Call after call of {case.name} failed: {load.errors[-1]}")


async def _drive(load: Load, case: Case, options: CaseOptions) -> None:
    if case.kind == "latency":
        await load.serial(max(1, options.requests_of(case) // 5))
        load.end_warm_up()
        await load.serial(options.requests_of(case))
    elif case.kind == "fixed-rate":
        await load.serial(FIXED_RATE_WARM_UP)
        load.end_warm_up()
        await load.fixed_rate(options.rate, options.rate_s)
    else:
        trials, trial_s = (options.stream_trials, 0) if case.kind == "streaming" else (options.trials, options.trial_s)
        await load.trial(min(trial_s, WARM_UP_S))
        load.end_warm_up()
        for _ in range(trials):
            await load.trial(trial_s, batches=options.batches)


def _measurements(load: Load, case: Case) -> list[Measurement]:
    if case.kind in ("latency", "fixed-rate"):
        return [Measurement.latency(case.name, load.latencies_ms, load.errors)]
    name, streaming = f"{case.name}_throughput", case.kind == "streaming"
    mean = f"{case.name}_avg_tps" if streaming else f"{case.name}_avg_rps"
    statistics: dict[str, Statistic] = {mean: "mean", f"{name}_std": "std"}
    if not streaming:
        return [Measurement(name, "requests/s", "higher", statistics, load.rates, load.errors)]
    return [
        Measurement(name, "tokens/s", "higher", statistics, load.rates, load.errors),
        Measurement.latency(case.name, load.latencies_ms),
        Measurement.latency(f"{case.name}_first_token", load.first_token_ms),
    ]
