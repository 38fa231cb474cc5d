"""Bencher Metric Format, versions 0 and 1: https://bencher.dev/docs/reference/bencher-metric-format."""

import re
from typing import Any

import msgspec

from perf_assets.benchmarks.model import Better
from perf_assets.history.importers.result import Result

FORMAT = "bencher"
BUILT_IN_MEASURES: dict[str, tuple[str, Better]] = {
    "latency": ("ns", "lower"),
    "throughput": ("1/s", "higher"),
    "build-time": ("s", "lower"),
    "file-size": ("B", "lower"),
}
IGNORED = "-bencher-ignore"
_LEVEL = re.compile(r"value|typical|mean|median|min|p[\d.]+")

Measures = dict[str, dict[str, float | None]]


class _Variant(msgspec.Struct):
    measures: Measures
    parameters: dict[str, Any] = {}


def recognises(document: dict[str, Any]) -> bool:
    """The format has no fixed key, so every entry must have its shape."""
    return any(document.values()) and all(map(_is_benchmark, document.values()))


def _is_benchmark(entry: Any) -> bool:
    if isinstance(entry, list):
        return all(isinstance(variant, dict) and "measures" in variant for variant in entry)
    return isinstance(entry, dict) and all(map(_is_measure, entry.values()))


def _is_measure(entry: Any) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("value", ""), int | float | None)


def read(document: dict[str, Any]) -> Result:
    result = Result(FORMAT, default_suite=FORMAT)
    for benchmark, entry in msgspec.convert(document, dict[str, Measures | list[_Variant]], strict=False).items():
        for variant in entry if isinstance(entry, list) else [_Variant(entry)]:
            _add_variant(result, benchmark.strip(), variant)
    return result


def _add_variant(result: Result, benchmark: str, variant: _Variant) -> None:
    setting = "".join(f" {key}={value}" for key, value in sorted(variant.parameters.items()))
    for measure, values in variant.measures.items():
        # A measure is given by its name or by its slug.
        slug = "-".join(measure.lower().split())
        unit, better = BUILT_IN_MEASURES.get(slug, (None, None))
        name = f"{benchmark.removesuffix(IGNORED)} {slug}"
        for statistic in sorted(values.keys() - {"lower_value", "upper_value"}):
            is_judged = _LEVEL.fullmatch(statistic) and not benchmark.endswith(IGNORED)
            full_name = f"{name} {statistic}".removesuffix(" value") + setting
            result.add(full_name, values[statistic], unit, better if is_judged else None)
