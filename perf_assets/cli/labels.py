"""Options that name where results are filed."""

import unicodedata

import click

from perf_assets.cli.output import Command


def label(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    """An unset variable in `--revision "$COMMIT"` must not file the run under the default."""
    if text is not None and not text.strip():
        raise click.BadParameter("it is empty. Is a variable unset?")
    return text and unicodedata.normalize("NFC", text.strip())


def branch_and_environment_options(command: Command) -> Command:
    """Adds the parameters `branch` and `environment`."""
    branch = click.option(
        "--branch", metavar="NAME", callback=label, help="The branch that was tested. By default the CI job's."
    )
    environment = click.option(
        "--environment",
        metavar="NAME",
        callback=label,
        help="A name for the machine or cluster. Runs of one name share a history, whatever their hardware.",
    )
    return branch(environment(command))
