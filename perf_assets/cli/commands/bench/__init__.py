"""`bench SUITE`, for every declared suite."""

from collections import UserDict
from functools import cached_property

import click

from perf_assets.cli.suites import suite_command
from perf_assets.plugins import collect
from perf_assets.suites import all_suites


class _SuiteCommands(UserDict[str, click.Command]):
    """Imports the suites at first use, so that other commands do not wait for them."""

    def __init__(self) -> None:
        pass

    @cached_property
    def data(self) -> dict[str, click.Command]:  # type: ignore[override]
        written = {each.name: each for each in collect(__name__, "command")}
        return {name: suite_command(suite) for name, suite in all_suites().items()} | written


command = click.Group("bench", _SuiteCommands(), help="Run a benchmark suite and keep its results.")
