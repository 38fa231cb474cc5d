"""Google Benchmark's `--benchmark_format=json`."""

import re
from pathlib import PureWindowsPath
from typing import Any, Literal

import msgspec

from perf_assets.benchmarks.model import Better
from perf_assets.history.importers.result import Result
from perf_assets.history.importers.times import read_time

FORMAT = "google-benchmark"
# Older releases mark an aggregate by its name alone.
AGGREGATE_NAME = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)")
TIMES = ("real_time", "cpu_time")
# The library's own. Any other number is the user's counter, which may go either way.
COUNTERS: dict[str, tuple[str | None, Better | None]] = {
    **dict.fromkeys(["items_per_second", "bytes_per_second"], ("1/s", "higher")),
    **dict.fromkeys(["max_bytes_used", "total_allocated_bytes", "net_heap_growth"], ("B", "lower")),
    "allocs_per_iter": (None, "lower"),
}
BOOKKEEPING = {"family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads", "iterations"}


class _Entry(msgspec.Struct):
    name: str
    run_name: str = ""
    run_type: str = ""
    aggregate_name: str = ""
    time_unit: Literal["s", "ms", "us", "ns"] = "ns"
    real_time: float | None = None
    cpu_time: float | None = None
    error_occurred: bool = False
    skipped: bool = False
    # Filled in afterwards, under a key that no counter has.
    values: dict[str, float] = msgspec.field(default_factory=dict, name="")

    def __post_init__(self) -> None:
        if self.run_type != "iteration" and (named := AGGREGATE_NAME.fullmatch(self.name)):
            self.run_name, self.aggregate_name = self.run_name or named[1], self.aggregate_name or named[2]


class _Cache(msgspec.Struct):
    size: int = 0


class _Context(msgspec.Struct):
    date: str | None = None
    executable: str = ""
    num_cpus: int | None = None
    caches: list[_Cache] = []
    library_build_type: str | None = None


class _File(msgspec.Struct):
    benchmarks: list[_Entry]
    context: _Context = msgspec.field(default_factory=_Context)


def recognises(document: dict[str, Any]) -> bool:
    match document:
        case {"benchmarks": [{"real_time": _} | {"run_type": _}, *_]} | {"benchmarks": _, "context": _}:
            return True
    return False


def read(document: dict[str, Any]) -> Result:
    file = msgspec.convert(document, _File, strict=False)
    context = file.context
    result = Result(FORMAT, default_suite=PureWindowsPath(context.executable).name.removesuffix(".exe") or FORMAT)
    result.run.started_at = read_time(context.date, day_first=False)  # Older releases write 11/29/19 on Windows.
    # Cache sizes stand in for the CPU's model. Its clock rate and the host's name vary from run to run.
    caches = [cache.size for cache in context.caches]
    result.run.environment = {"cores": context.num_cpus, "caches": caches, "build": context.library_build_type}
    cases: dict[str, list[_Entry]] = {}
    for entry, fields in zip(file.benchmarks, document["benchmarks"], strict=True):
        numbers = {key: value for key, value in fields.items() if type(value) in (int, float)}
        times = {key: value for key in TIMES if (value := getattr(entry, key)) is not None}
        entry.values = times | {key: value for key, value in numbers.items() if key not in BOOKKEEPING}
        if not entry.skipped:
            cases.setdefault(entry.run_name or entry.name, []).append(entry)
    for name, entries in cases.items():
        _add_case(result, name, entries)
    return result


def _add_case(result: Result, name: str, entries: list[_Entry]) -> None:
    repetitions = [entry.values for entry in entries if not entry.aggregate_name and not entry.error_occurred]
    errors = ["The benchmark reported an error." for entry in entries if entry.error_occurred]
    aggregates = {entry.aggregate_name: entry.values for entry in entries}
    for field in dict.fromkeys(["real_time", *(field for entry in entries for field in entry.values)]):
        metric = name if field == "real_time" else f"{name} {field}"
        unit, better = (entries[0].time_unit, "lower") if field in TIMES else COUNTERS.get(field, (None, None))
        samples = [values[field] for values in repetitions if field in values]
        if samples or (errors and metric == name):
            result.add_samples(metric, unit, better, samples, errors if metric == name else ())
        else:
            mean, std, median = (aggregates.get(kind, {}).get(field) for kind in ("mean", "stddev", "median"))
            result.add(metric, mean, unit, better, std=std, median=median)
