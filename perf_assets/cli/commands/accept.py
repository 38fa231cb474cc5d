import click

from perf_assets.cli.history import current_store, metric_option, suite_option
from perf_assets.cli.output import print_rows


@click.command("accept")
@click.argument("revision")
@click.option("--reason", metavar="TEXT", help="Why the shift is acceptable. Required, unless with --undo.")
@click.option("--undo", is_flag=True, help="Withdraw an acceptance.")
@suite_option
@metric_option
def command(revision: str, reason: str | None, undo: bool, suites: tuple[str, ...], metric: str) -> None:
    """Accept what got worse at a revision, so that it stops failing the gate."""
    from perf_assets.history.decisions import accept, withdraw

    if undo:
        rows = withdraw(current_store(), revision, suites, metric)
    else:
        rows = accept(current_store(), revision, reason or "", suites, metric)
    current_store()
    header = ["withdrawn at" if undo else "accepted at", "suite", "metric"]
    print_rows(header, ([row["revision"], row["suite"], row["name"]] for row in rows))
