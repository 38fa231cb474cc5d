"""What the commands on history share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from perf_assets.cli.output import Command
from perf_assets.history.policy import STATISTICS, read_policy

if TYPE_CHECKING:
    from perf_assets.store import Store


def suite_option(command: Command) -> Command:
    return click.option("--suite", "suites", multiple=True, metavar="NAME", help="Only this suite. Repeatable.")(
        command
    )


def metric_option(command: Command) -> Command:
    return click.option("--metric", default="*", metavar="NAME", help="Only this metric. * stands for any text.")(
        command
    )


def base_option(command: Command) -> Command:
    text = "Judge against this branch or revision. By default the default branch, up to the revision."
    return click.option("--base", metavar="BRANCH_OR_REVISION", help=text)(command)


def statistic_option(command: Command) -> Command:
    text = "Which figure of a benchmark's repetitions stands for a run. By default PERF_ASSETS_STATISTIC, else best."
    return click.option("--statistic", type=click.Choice(STATISTICS, case_sensitive=False), help=text)(command)


def policy_options(command: Command) -> Command:
    """The arguments of `read_policy`."""
    options = [
        click.option(
            "--confirm/--no-confirm",
            default=None,
            help="Fail only once a second run shows a regression. By default PERF_ASSETS_CONFIRM, else off.",
        ),
        click.option(
            "--min-change",
            metavar="PERCENT",
            help="The smallest change that fails. By default PERF_ASSETS_MIN_CHANGE, else 5%.",
        ),
        click.option(
            "--default-branch",
            metavar="NAME",
            help="The branch that makes the baseline. By default PERF_ASSETS_DEFAULT_BRANCH, else main or master.",
        ),
    ]
    for option in options:
        command = option(command)
    return statistic_option(command)


def amend_history(job: str, config: Mapping[str, Mapping[str, Any]]) -> "Store":
    """Runs a job that changes what history says, and then detects changes again."""
    from perf_assets.cli.runs import run_job
    from perf_assets.defs.store import REFRESHES

    usual = REFRESHES.set(False)
    try:
        run_job(job, config)
    finally:
        REFRESHES.reset(usual)
    (store := current_store()).refresh()
    return store


def current_store() -> "Store":
    """The store, after bringing `metric_changes` up to date where it is not."""
    from perf_assets.catalog import open_store
    from perf_assets.history.review import changes_provenance

    store = open_store()
    if not store.is_current(changes_provenance(store, read_policy())):
        from perf_assets.cli.runs import run_job

        run_job("detect_changes")
    return store
