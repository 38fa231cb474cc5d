import sys
from typing import Any

import click

from perf_assets.cli.history import base_option, policy_options, suite_option
from perf_assets.cli.output import print_rows
from perf_assets.text import printable


@click.command("check")
@click.argument("revision", required=False)
@base_option
@suite_option
@policy_options
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["markdown", "json", "csv"]),
    default="markdown",
    help="A summary, or a row for each metric.",
)
def command(
    revision: str | None, base: str | None, suites: tuple[str, ...], output_format: str, **choices: Any
) -> None:
    """Judge a revision or branch against the default branch; by default, what was recorded last.

    Exit status: 0 no regression, 1 a regression, 2 nothing could be judged, 3 a run or a case failed.
    """
    from perf_assets.catalog import open_store
    from perf_assets.history import summary
    from perf_assets.history.gate import EXIT_STATUS
    from perf_assets.history.policy import read_policy
    from perf_assets.history.review import review

    gate = review(open_store(), revision, base, suites, read_policy(**choices))
    if output_format == "markdown":
        click.echo(summary.summarise(gate), nl=False)
    else:
        print_rows(summary.ROW_HEADER, summary.rows(gate), output_format)
        errors = (f"{suite.run.suite}: {error}" for suite in gate.suites for error in suite.errors)
        click.echo(printable("\n".join([summary.first_line(gate), *errors])), err=True)
    sys.exit(EXIT_STATUS[gate.outcome])
