import click

from perf_assets.cli.confirmation import confirm_deletion, yes_option
from perf_assets.text import printable


@click.command("cell")
@click.argument("name")
@yes_option
def command(name: str, yes: bool) -> None:
    """Delete a cell's rows, analyses, charts and partition. Its shards stay where they are."""
    from perf_assets.catalog import open_store
    from perf_assets.cli.tracing import forget
    from perf_assets.traces.forgetting import has_results, no_such_cell, stored_name

    store = open_store()
    cell = stored_name(store, name)
    if not cell.isprintable() or not has_results(store, cell):
        raise no_such_cell(store, cell)
    confirm_deletion(f"all results and parsed rows of cell {cell}", yes)
    forget(store, cell)
    click.echo(printable(f"Forgot cell {cell}."))
