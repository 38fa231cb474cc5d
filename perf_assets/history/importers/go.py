"""The text that `go test -bench` prints: https://go.dev/design/14313-benchmark-format."""

import re
from collections import defaultdict

from perf_assets.benchmarks.model import Better
from perf_assets.errors import BadInputError
from perf_assets.history.importers.result import Result

FORMAT = "go"
TIME = "ns/op"

_NAME = re.compile(r"(Benchmark(?![a-z])\S*)\s*(.*)")
_VALUES = re.compile(r"\d+((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|[-+]?Inf|NaN)\s+\S+)+)")
_SETTING = re.compile(r"(goos|goarch|cpu|pkg):\s+(.*)")
_DIRECTION = re.compile(r"Unit\s+(\S+)\s.*\bbetter=(lower|higher)\b")
_FAILED_CASE = re.compile(r"--- FAIL: (\S+)")
_FAILED_PACKAGE = re.compile(r"FAIL\s+(\S+)")
_SIGN = re.compile(r"^(?:goarch: |Benchmark\S*\s+\d+\s+[\d.]+ \S+/\S)", re.MULTILINE)


def recognises(text: str) -> bool:
    return bool(_SIGN.search(text))


def read(text: str) -> Result:
    result = Result(FORMAT, default_suite=FORMAT)
    environment = result.run.environment
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    directions: dict[str, Better] = {}
    package = name = ""
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        # What a benchmark prints comes between its name and its values, which then begin a line.
        if found := _NAME.fullmatch(line):
            name, line = package + found[1], found[2]
        if name and (found := _VALUES.fullmatch(line)):
            words = found[1].split()
            for value, unit in zip(words[::2], words[1::2], strict=True):
                samples[name, unit].append(_number(value, number))
            name = ""
        elif found := _SETTING.fullmatch(line):
            if found[1] == "pkg":
                package = f"{found[2]}."
            elif environment.setdefault(found[1], found[2]) != found[2]:
                raise BadInputError(f"line {number}: it holds results of several machines. Give each its own file.")
        elif found := _DIRECTION.match(line):
            directions[found[1]] = "lower" if found[2] == "lower" else "higher"
        elif found := _FAILED_CASE.match(line):
            result.fail(package + found[1], "Go reports FAIL.")
        elif found := _FAILED_PACKAGE.match(line):
            result.fail(found[1], "Go reports FAIL for the package.")
        elif line.startswith("panic: "):
            result.fail(f"{package}panic", "A panic ended the package's benchmarks.")
    for (name, unit), values in samples.items():
        better = directions.get(unit) or _usual_direction(unit)
        result.add_samples(name if unit == TIME else f"{name} {unit}", unit, better, values)
    return result


def _number(text: str, line: int) -> float:
    try:
        return float(text)
    except ValueError:
        raise BadInputError(f"line {line}: {text[:60]!r} is not a number. Import Go's own output.") from None


def _usual_direction(unit: str) -> Better | None:
    """Go's own units. Those of `ReportMetric` may go either way."""
    return "lower" if unit in (TIME, "B/op", "allocs/op") else "higher" if unit == "MB/s" else None
