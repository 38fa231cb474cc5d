"""The `perf_metrics` JSON of Ray's release tests."""

from typing import Any

import msgspec

from perf_assets.benchmarks.model import Better
from perf_assets.history.importers.result import Result

FORMAT = "ray"
DIRECTIONS: dict[str, Better] = {"LATENCY": "lower", "THROUGHPUT": "higher"}


class _Entry(msgspec.Struct, rename=lambda name: f"perf_metric_{name}"):
    name: str
    value: float | None = None
    type: str = ""
    std: float | None = None
    sample_size: int | None = None


class _File(msgspec.Struct):
    perf_metrics: list[_Entry]
    success: bool | None = None


def recognises(document: dict[str, Any]) -> bool:
    return bool(document.get("perf_metrics"))


def read(document: dict[str, Any]) -> Result:
    file = msgspec.convert(document, _File, strict=False)
    result = Result(FORMAT)
    for entry in file.perf_metrics:
        name = entry.name.strip()
        # Ray types the deviation of a throughput as a throughput, so that a steadier run would look worse.
        better = None if name.endswith("_std") else DIRECTIONS.get(entry.type.strip().upper())
        result.add(name, entry.value, None, better, std=entry.std, sample_size=entry.sample_size)
    if file.success is False:
        result.run.error = "The file says that the test did not succeed."
    return result
