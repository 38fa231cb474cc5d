"""What the `bench` commands share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from perf_assets.cli.history import current_store
from perf_assets.cli.labels import label
from perf_assets.cli.output import Command, format_option, print_rows

if TYPE_CHECKING:
    from perf_assets.benchmarks.suite import Suite


def suite_command(suite: "Suite[Any]") -> click.Command:
    from perf_assets.benchmarks.flags import config_of, parameters_of

    @click.command(suite.name, help=suite.description, params=parameters_of(suite.options))
    @format_option
    def command(output_format: str, **parsed: Any) -> None:
        config = config_of(suite.options, parsed)
        # Before Dagster keeps the config, which must not hold a password that is then refused.
        suite.options.of(config)
        resources = {name: config.pop(name) for name in suite.options.resources()}
        run_suite(suite.asset, config, output_format, resources=resources)

    return command


def suite_options(command: Command) -> Command:
    """Adds the parameters `profile`, `revision` and `output_format`."""
    profile = click.option(
        "--profile",
        type=click.Choice(["quick", "full"]),
        default="quick",
        show_default=True,
        help="quick fits two cores; full is full size.",
    )
    revision = click.option(
        "--revision", metavar="LABEL", callback=label, help="A label for what is tested. By default its version."
    )
    return profile(revision(format_option(command)))


def run_suite(
    asset: str,
    config: Mapping[str, Any],
    output_format: str = "table",
    *,
    resources: Mapping[str, Mapping[str, Any]] | None = None,
) -> None:
    """Runs the job `bench_<asset>`, prints the run's metrics and brings history up to date.

    Options that were not given (None, or an empty tuple) are left out of `config` and `resources`.
    """
    from perf_assets.catalog import open_store
    from perf_assets.cli.runs import run_job

    settings = {name: given for name, values in (resources or {}).items() if (given := _given(values))}
    dagster_run_id = run_job(f"bench_{asset}", {asset: _given(config)}, resources=settings).run_id
    [run] = open_store().query(
        "SELECT DISTINCT partition FROM lineage WHERE dagster_run_id = ? AND asset = ?", [dagster_run_id, asset]
    )
    print_metrics(run["partition"], output_format)
    current_store()


def print_metrics(run_id: str, output_format: str = "table") -> None:
    from perf_assets.catalog import open_store

    columns = ["name", "value", "unit", "std", "sample_size"]
    rows = open_store().query(f"SELECT {', '.join(columns)} FROM benchmark_metrics WHERE run_id = ?", [run_id])
    print_rows(columns, [list(row.values()) for row in rows], output_format)
    click.echo(f"Kept as run {run_id}", err=True)


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value not in (None, ())}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}
