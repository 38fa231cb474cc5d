from typing import Any

import click

from perf_assets.cli.history import amend_history, base_option, metric_option, policy_options, suite_option
from perf_assets.cli.output import print_rows

ACCEPTED = "SELECT revision, suite, name, series_id, run_id FROM accepted_shifts"


@click.command("accept")
@click.argument("revision")
@click.option("--reason", default="", metavar="TEXT", help="Why the shift is acceptable. Required, unless with --undo.")
@click.option("--undo", is_flag=True, help="Withdraw what was accepted for this revision.")
@suite_option
@metric_option
@base_option
@policy_options
def command(suites: tuple[str, ...], **config: Any) -> None:
    """Accept what `check REVISION` shows as worse there. Give it the options that `check` had."""
    from perf_assets.catalog import open_store

    del config["confirm"]  # Unconfirmed regressions are accepted like the others.
    before = open_store().query(ACCEPTED)
    after = amend_history("accept", {"accepted_shifts": config | {"suites": list(suites)}}).query(ACCEPTED)
    old, new = (after, before) if config["undo"] else (before, after)
    unchanged = {tuple(row.values()) for row in old}
    changed = (cells[:3] for row in new if (cells := tuple(row.values())) not in unchanged)
    print_rows(["withdrawn at" if config["undo"] else "accepted at", "suite", "metric"], changed)
