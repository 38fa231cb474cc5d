"""A service and a clock that are computed, in place of the load-generating processes."""

import random

from perf_assets.benchmarks.http import measure
from perf_assets.benchmarks.http.generator import Report
from perf_assets.benchmarks.http.mix import read_mix
from perf_assets.benchmarks.http.options import LoadOptions
from perf_assets.benchmarks.http.tally import Tally


class SimulatedPool:
    """One queue that is served at `capacity` a second. `spoil(stage, report)` may change each report."""

    cpu_s = 0

    def __init__(self, capacity, delay_s=0.01, most_wait_s=None, spread=0.1, spoil=lambda stage, report: None):
        self.capacity, self.delay_s, self.most_wait_s, self.spread = capacity, delay_s, most_wait_s, spread
        self.spoil, self.random = spoil, random.Random(capacity)
        self.clock_s, self.rates = 0, []

    def run(self, stage, goes_on):
        self.rates.append(stage.rate)
        tally, report, free_at = Tally(stage, 0, 1, 1), Report(), 0
        planned = round(stage.rate * (stage.warm_up_s + stage.duration_s))
        for number in range(planned):
            due = number / stage.rate
            if self.most_wait_s is not None and free_at - due > self.most_wait_s:
                report.failures.append((due, 0, "status 503"))
            else:
                free_at = max(free_at, due) + 1 / self.capacity
                end = free_at + self.delay_s * self.random.lognormvariate(0, self.spread)
                report.successes.append((due, end, end, 0))
            if (number + 1) % max(1, round(stage.rate / 10)) == 0 or number + 1 == planned:
                self.spoil(stage, report)
                tally.add(report)
                report = Report()
                if not goes_on(tally):
                    tally.stopped_early = True
                    break
        self.clock_s += max(due, free_at) + self.delay_s
        return tally

    def sleep(self, seconds):
        self.clock_s += seconds

    def close(self):
        pass

    def measure(self, monkeypatch, **options):
        monkeypatch.setattr(measure, "Pool", lambda target, processes: self)
        monkeypatch.setattr(measure, "sleep", self.sleep)
        options = LoadOptions(**options)
        return measure.measure_url("http://127.0.0.1:1", options, read_mix(options))


def values(result):
    return {metric["name"]: metric["value"] for metric in result["metrics"]}
