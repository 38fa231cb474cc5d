"""Google Benchmark's `--benchmark_format=json`."""

import re
from pathlib import PureWindowsPath
from typing import Any, Literal

import msgspec

from perf_assets.benchmarks.model import Better, Unit
from perf_assets.history.importers.result import Result
from perf_assets.history.importers.times import read_time

FORMAT = "google-benchmark"
# Older releases mark an aggregate by its name alone.
AGGREGATE_NAME = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)")


class _Entry(msgspec.Struct):
    name: str
    run_name: str = ""
    run_type: str = ""
    aggregate_name: str = ""
    time_unit: Literal["s", "ms", "us", "ns"] = "ns"
    real_time: float | None = None
    cpu_time: float | None = None
    items_per_second: float | None = None
    bytes_per_second: float | None = None
    error_occurred: bool = False
    skipped: bool = False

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
    for entry in file.benchmarks:
        if not entry.skipped:
            cases.setdefault(entry.run_name or entry.name, []).append(entry)
    for name, entries in cases.items():
        _add_case(result, name, entries)
    return result


def _add_case(result: Result, name: str, entries: list[_Entry]) -> None:
    repetitions = [entry for entry in entries if not entry.aggregate_name]
    aggregates = {entry.aggregate_name: entry for entry in entries}
    time_unit = entries[0].time_unit
    fields: dict[str, tuple[Unit, Better]] = {
        "real_time": (time_unit, "lower"),
        "cpu_time": (time_unit, "lower"),
        "items_per_second": ("1/s", "higher"),
        "bytes_per_second": ("1/s", "higher"),
    }
    for field, (unit, better) in fields.items():
        metric = name if field == "real_time" else f"{name} {field}"
        values = [getattr(entry, field) for entry in repetitions if not entry.error_occurred]
        errors = [
            "The benchmark reported an error." for entry in repetitions if entry.error_occurred and metric == name
        ]
        if errors or any(value is not None for value in values):
            result.add_samples(metric, unit, better, (value for value in values if value is not None), errors)
        else:
            mean, deviation = (getattr(aggregates.get(kind), field, None) for kind in ("mean", "stddev"))
            result.add(metric, mean, unit, better, deviation)
