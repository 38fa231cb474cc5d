"""What the commands on history share."""

from typing import TYPE_CHECKING

import click

from perf_assets.cli.output import Command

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


def current_store() -> "Store":
    """The store, after bringing `metric_changes` up to date where it is not."""
    from perf_assets.catalog import open_store
    from perf_assets.history.freshness import changes_are_current

    store = open_store()
    with store.connect() as connection:
        is_current = changes_are_current(connection)
    if not is_current:
        from perf_assets.cli.runs import run_job

        run_job("detect_changes")
    return store
