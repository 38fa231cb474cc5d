"""Builds the `bench` command of a Ray suite from its plan."""

from typing import Any

import click

from perf_assets.benchmarks.plan import Plan, Setting
from perf_assets.cli.suites import run_suite, suite_options


def ray_command(plan: type[Plan], summary: str) -> click.Command:
    @click.command(plan.suite, help=summary)
    @suite_options
    @click.option(
        "--address",
        metavar="URL",
        help="An existing cluster's dashboard; its token is read from RAY_AUTH_TOKEN. "
        "By default PERF_ASSETS_RAY_ADDRESS, else an embedded cluster.",
    )
    @click.option("--python", metavar="PATH", help="For the embedded cluster: a Python that has the Ray to test.")
    def command(address: str | None, python: str | None, output_format: str, **config: Any) -> None:
        cluster = {"address": address, "python": python}
        run_suite(plan.suite.replace("-", "_"), config, output_format, resources={"ray": cluster})

    command.params += (_option(name, setting) for name, setting in plan.settings().items())
    return command


def _option(name: str, setting: Setting) -> click.Option:
    names = [f"--{(setting.option or name).replace('_', '-')}", name]
    if setting.item_type is bool:
        return click.Option(names, is_flag=True, default=None, help=setting.meaning)
    kind = click.Choice(setting.choices, case_sensitive=False) if setting.choices else setting.item_type
    repeat = " Repeat it for several." if setting.is_list else ""
    return click.Option(names, type=kind, multiple=setting.is_list, help=setting.description + repeat)
