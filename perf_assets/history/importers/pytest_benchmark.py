"""pytest-benchmark's `--benchmark-json` files and its storage folder."""

from typing import Any
from unicodedata import normalize

import msgspec

from perf_assets.benchmarks.model import Measurement
from perf_assets.history.importers.result import DIRTY, Result
from perf_assets.history.importers.times import read_time

FORMAT = "pytest-benchmark"
NO_COMMIT = ("unversioned", "unknown")
NO_BRANCH = ("(detached head)", "(unknown)", "HEAD")


class _Stats(msgspec.Struct):
    mean: float | None = None
    stddev: float | None = None
    min: float | None = None
    median: float | None = None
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
    branch: str | None = None
    dirty: bool = False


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
    if commit.id and commit.id not in NO_COMMIT:
        result.run.revision = commit.id + (DIRTY if commit.dirty else "")
    if commit.branch and commit.branch not in NO_BRANCH:
        result.run.branch = commit.branch
    result.run.started_at = read_time(file.datetime)
    # Not the host's name, which is new for every job on a CI runner.
    result.run.environment = {
        "system": f"{machine.system} {machine.machine}",
        "cpu": machine.cpu.get("brand_raw") or machine.cpu.get("brand"),
        "cores": machine.cpu.get("count"),
        "python": f"{machine.python_implementation} {'.'.join(machine.python_version.split('.')[:2])}",
    }
    for benchmark in file.benchmarks:
        name, stats = normalize("NFC", benchmark.fullname or benchmark.name), benchmark.stats
        samples = [float(sample) for sample in stats.data if isinstance(sample, int | float)]
        result.run.measurements.append(Measurement(name, "s", "lower", {}, samples))
        # The file's own summary, since people shorten the samples.
        summary = {"std": stats.stddev, "sample_size": stats.rounds, "best": stats.min, "median": stats.median}
        result.add(name, stats.mean, "s", "lower", sample_name=name if samples else None, **summary)
    return result
