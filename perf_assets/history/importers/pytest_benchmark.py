"""pytest-benchmark's `--benchmark-json` files and its storage folder."""

from typing import Any

import msgspec

from perf_assets.history.importers.result import Result
from perf_assets.history.importers.times import read_time

FORMAT = "pytest-benchmark"


class _Stats(msgspec.Struct):
    mean: float | None = None
    stddev: float | None = None
    rounds: int | None = None
    data: list[Any] = []


class _Benchmark(msgspec.Struct):
    stats: _Stats
    name: str = ""
    fullname: str = ""


class _Commit(msgspec.Struct):
    id: str | None = None
    time: str | None = None
    project: str | None = None


class _Machine(msgspec.Struct):
    system: str | None = None
    machine: str | None = None
    python_implementation: str | None = None
    python_version: str = ""
    cpu: dict[str, Any] = {}


class _File(msgspec.Struct):
    benchmarks: list[_Benchmark]
    machine_info: _Machine = msgspec.field(default_factory=_Machine)
    commit_info: _Commit = msgspec.field(default_factory=_Commit)
    datetime: str | None = None


def recognises(document: dict[str, Any]) -> bool:
    match document:
        case {"benchmarks": [{"stats": _}, *_]} | {"benchmarks": _, "machine_info": _}:
            return True
    return False


def read(document: dict[str, Any]) -> Result:
    file = msgspec.convert(document, _File, strict=False)
    commit, machine = file.commit_info, file.machine_info
    result = Result(FORMAT, default_suite=commit.project or FORMAT, committed_at=read_time(commit.time))
    result.run.revision = "" if commit.id in ("unversioned", "unknown") else commit.id or ""
    result.run.started_at = read_time(file.datetime)
    # Not the host's name, which is new for every job on a CI runner.
    result.run.environment = {
        "system": f"{machine.system} {machine.machine}",
        "cpu": machine.cpu.get("brand_raw") or machine.cpu.get("brand"),
        "cores": machine.cpu.get("count"),
        "python": f"{machine.python_implementation} {'.'.join(machine.python_version.split('.')[:2])}",
    }
    for benchmark in file.benchmarks:
        name, stats = benchmark.fullname or benchmark.name, benchmark.stats
        samples = [float(sample) for sample in stats.data if isinstance(sample, int | float)]
        # The file's own mean, since people shorten the samples.
        result.add(name, stats.mean, "s", "lower", stats.stddev, stats.rounds, samples)
    return result
