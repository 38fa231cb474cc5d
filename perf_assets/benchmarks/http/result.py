"""A stage as metrics and rows. They are plain values, so that they can come back from a cluster."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TypedDict

from perf_assets.benchmarks.http.histogram import Histogram
from perf_assets.benchmarks.http.tally import Tally
from perf_assets.benchmarks.model import Metric

Row = dict[str, Any]
# With fewer, the 99.9th percentile would rest on less than ten requests.
LEAST_FOR_P999 = 10_000


class Result(TypedDict):
    metrics: list[Row]
    """The fields of `Metric`. There are none unless the run is a measurement."""
    tables: dict[str, list[Row]]
    client_cpu_s: float
    error: str | None


def metrics(tally: Tally, names: Sequence[str]) -> list[Row]:
    stage, count = tally.stage, tally.latency.count
    percentiles = [50, 90, 95, 99, 99.9] if count >= LEAST_FOR_P999 else [50, 90, 95, 99]
    # At a fixed rate, the throughput is the rate that was asked for, so more is not better.
    throughput = (count if stage.rate else tally.work_done) / stage.duration_s
    found = [
        *_percentiles("", tally.latency, percentiles),
        Metric("max_latency", tally.latency.most, "ms", sample_size=count),
        *_percentiles("first_byte_", tally.first_byte, [50, 99]),
        Metric("throughput_rps", throughput, "requests/s", None if stage.rate else "higher", sample_size=count),
        Metric("error_percent", tally.error_percent, "%", "lower", sample_size=count + tally.failed),
    ]
    for name, latency, first_byte in zip(names, tally.by_request, tally.first_byte_by_request, strict=True):
        if name and latency.count:
            found += _percentiles(f"{name}_", latency, [50, 99]) + _percentiles(f"{name}_first_byte_", first_byte, [50])
    return list(map(asdict, found))


def _percentiles(prefix: str, times: Histogram, percentiles: Sequence[float]) -> list[Metric]:
    names = [f"{prefix}p{str(percent).replace('.', '')}_latency" for percent in percentiles]
    values = map(times.percentile, percentiles)
    return [
        Metric(name, value, "ms", "lower", sample_size=times.count) for name, value in zip(names, values, strict=True)
    ]


def tail(times: Histogram | None) -> Row:
    if not times or not times.count:
        return {}
    return {"p50_ms": times.percentile(50), "p99_ms": times.percentile(99), "max_ms": times.most}


def tables(tally: Tally, names: Sequence[str]) -> dict[str, list[Row]]:
    latencies, timeline, errors = [], [], []
    for name, histogram in zip(names, tally.by_request, strict=True):
        latencies += [{"request": name or None, "latency_ms": ms, "requests": n} for ms, n in histogram.buckets()]
    for interval in sorted(tally.timeline.keys() | tally.timeline_errors.keys()):
        times = tally.timeline.get(interval)
        counts = {"succeeded": times.count if times else 0, "failed": tally.timeline_errors[interval]}
        timeline.append({"start_s": interval * tally.interval_s, "length_s": tally.interval_s, **counts, **tail(times)})
    for warm_up, counted in (True, tally.warm_up_errors), (False, tally.errors):
        for (index, reason), count in counted.items():
            errors.append({"request": names[index] or None, "error": reason, "warm_up": warm_up, "requests": count})
    return {"http_latencies": latencies, "http_timeline": timeline, "http_errors": errors}
