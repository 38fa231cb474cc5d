"""The `bench` command of a suite."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from perf_assets.cli.history import current_store
from perf_assets.cli.output import format_option, print_rows

if TYPE_CHECKING:
    from perf_assets.benchmarks.suite import Suite


def suite_command(suite: "Suite[Any]") -> click.Command:
    from perf_assets.benchmarks.flags import config_of, parameters_of

    @click.command(suite.name, help=suite.description, params=parameters_of(suite.options))
    @format_option
    def command(output_format: str, **parsed: Any) -> None:
        config = config_of(suite.options, parsed)
        suite.options.of(config).check_command_line()
        resources = {name: config.pop(name) for name in suite.options.resources()}
        run_suite(suite.asset, config, output_format, resources=resources)

    return command


def run_suite(
    asset: str,
    config: Mapping[str, Any],
    output_format: str = "table",
    *,
    resources: Mapping[str, Mapping[str, Any]] | None = None,
) -> None:
    """Runs the job `bench_<asset>`, prints the run's metrics and brings history up to date."""
    from perf_assets.catalog import open_store
    from perf_assets.cli.runs import run_job

    dagster_run_id = run_job(f"bench_{asset}", {asset: config}, resources=resources).run_id
    store, columns = open_store(), ["name", "value", "unit", "std", "sample_size"]
    [run] = store.query("SELECT DISTINCT partition AS id FROM lineage WHERE dagster_run_id = ?", [dagster_run_id])
    rows = store.query(f"SELECT {', '.join(columns)} FROM benchmark_metrics WHERE run_id = ?", [run["id"]])
    print_rows(columns, [list(row.values()) for row in rows], output_format)
    click.echo(f"Kept as run {run['id']}", err=True)
    current_store()
