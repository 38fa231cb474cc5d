import click

from perf_assets.cli.commands.forget.run import forget_runs
from perf_assets.cli.confirmation import yes_option
from perf_assets.cli.labels import label


@click.command("suite")
@click.argument("name", callback=label)
@yes_option
def command(name: str, yes: bool) -> None:
    """Delete every run of a suite, with its acceptances, directions and renames."""
    forget_runs((), name, None, yes)
