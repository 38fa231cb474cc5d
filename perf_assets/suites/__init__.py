"""The benchmark suites. Each is a module that has `suite`, here or in the folder that PERF_ASSETS_SUITES names."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perf_assets.errors import BadInputError
from perf_assets.plugins import collect
from perf_assets.settings import variable

if TYPE_CHECKING:
    from perf_assets.benchmarks.suite import Suite


@cache
def all_suites() -> dict[str, "Suite[Any]"]:
    if folder := variable("PERF_ASSETS_SUITES"):
        __path__.append(str(Path(folder).expanduser().absolute()))
    return {suite.name: suite for suite in collect(__name__, "suite")}


def find_suite(name: str) -> "Suite[Any]":
    suites = all_suites()
    if found := suites.get(name.replace("_", "-")):
        return found
    raise BadInputError(f"There is no suite {name!r}. Choose from {', '.join(suites)}.")
