import click

from perf_assets.cli.history import amend_history, suite_option


@click.command("rename")
@click.argument("old")
@click.argument("new")
@suite_option
@click.option("--undo", is_flag=True, help="Take this rename back.")
def command(old: str, new: str, suites: tuple[str, ...], undo: bool) -> None:
    """Continue the history of the metric OLD under the name NEW."""
    amend_history("rename_metric", {"rename": {"old": old, "new": new, "suites": list(suites), "undo": undo}})
