import click

from perf_assets.cli.confirmation import confirm_deletion, yes_option


@click.command("analysis")
@click.argument("name")
@yes_option
def command(name: str, yes: bool) -> None:
    """Delete the table and charts of a query of your own. Remove its file too, or it runs again."""
    from perf_assets.catalog import open_store
    from perf_assets.study.query_runs import partitions_of

    partitions_of(open_store(), name)
    confirm_deletion(f"the table {name} and its charts", yes)
    from perf_assets.cli.runs import run_job

    run_job("forget_analysis", {"analysis_to_forget": {"name": name}})
    click.echo(f"Forgot {name}.")
