import click

from perf_assets.cli.confirmation import confirm_deletion, yes_option


@click.command("comparison")
@click.argument("comparison_id", metavar="ID")
@yes_option
def command(comparison_id: str, yes: bool) -> None:
    """Delete a comparison that `ab` made, and its page."""
    confirm_deletion(f"the comparison {comparison_id}", yes)

    from perf_assets.cli.runs import run_job

    run_job("forget_comparison", {"remove_comparison": {"comparison_id": comparison_id}})
