"""The benchmark suites. Each is a module that has `suite`, here or in the folder that PERF_ASSETS_SUITES names."""

import sys
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from perf_assets.errors import BadInputError
from perf_assets.plugins import collect
from perf_assets.settings import variable

if TYPE_CHECKING:
    from perf_assets.benchmarks.suite import Suite


@cache
def all_suites() -> dict[str, "Suite[Any]"]:
    suites = collect(__name__, "suite")
    if folder := variable("PERF_ASSETS_SUITES"):
        suites += _users_suites(Path(folder).expanduser().absolute())
    names = [suite.name for suite in suites]
    if twice := [name for name in names if names.count(name) > 1]:
        raise BadInputError(f"Two suites are named {twice[0]}. Rename the one in PERF_ASSETS_SUITES.")
    return dict(zip(names, suites, strict=True))


def _users_suites(folder: Path) -> list["Suite[Any]"]:
    if not folder.is_dir():
        raise BadInputError(f"PERF_ASSETS_SUITES is {folder}, which is no folder.")
    # As a package, so that a file may have any name and import its neighbours with `from . import`.
    package = sys.modules["perf_assets_user_suites"] = ModuleType("perf_assets_user_suites")
    package.__path__ = [str(folder)]
    try:
        return collect(package.__name__, "suite")
    except Exception as error:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if folder in Path(frame.filename).parents
        ]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else folder
        raise BadInputError(f"A suite cannot be loaded from {place}: {type(error).__name__}: {error}") from None


def find_suite(name: str) -> "Suite[Any]":
    suites = all_suites()
    if found := suites.get(name.replace("_", "-")):
        return found
    raise BadInputError(f"There is no suite {name!r}. Choose from {', '.join(suites)}.")
