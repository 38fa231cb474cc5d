"""Asks before results are deleted."""

import sys

import click

from perf_assets.errors import BadInputError
from perf_assets.text import printable

yes_option = click.option("--yes", is_flag=True, help="Do not ask first.")


def confirm_deletion(what: str, yes: bool) -> None:
    """Returns once the user has agreed to delete `what`, such as "3 runs of the suite serve"."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise BadInputError(f"This would delete {what}. Add --yes to go ahead.")
    if not click.confirm(printable(f"Delete {what}?"), err=True):
        raise BadInputError("Nothing was deleted.")
