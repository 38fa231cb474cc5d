from collections.abc import Sequence

import click

from perf_assets.cli.confirmation import confirm_deletion, yes_option
from perf_assets.cli.history import amend_history
from perf_assets.cli.labels import label


@click.command("run")
@click.argument("run_ids", nargs=-1, metavar="[ID]...")
@click.option("--revision", metavar="LABEL", callback=label, help="Every run at this revision, in place of ids.")
@click.option("--suite", metavar="NAME", callback=label, help="With --revision: only in this suite.")
@yes_option
def command(run_ids: tuple[str, ...], revision: str | None, suite: str | None, yes: bool) -> None:
    """Delete runs, measured here or imported. The sensor does not import them again."""
    if not run_ids and not revision:
        raise click.UsageError("Give the id of a run, or --revision.")
    forget_runs(run_ids, suite, revision, yes)


def forget_runs(run_ids: Sequence[str], suite: str | None, revision: str | None, yes: bool) -> None:
    from perf_assets.catalog import open_store
    from perf_assets.history.importers.forgetting import Selection, describe_runs, find_runs

    confirm_deletion(describe_runs(find_runs(open_store(), Selection(run_ids, suite, revision))), yes)
    amend_history("forget_runs", {"forget": {"run_ids": list(run_ids), "suite": suite, "revision": revision}})
