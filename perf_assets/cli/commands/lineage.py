from itertools import groupby
from operator import itemgetter

import click

from perf_assets.cli.output import format_option, print_rows
from perf_assets.errors import BadInputError
from perf_assets.text import as_stored, printable


@click.command("lineage")
@click.argument("table")
@click.option("--partition", "--cell", "--run", "partition", help="Only this cell or run.")
@format_option
def command(table: str, partition: str | None, output_format: str) -> None:
    """Show where a table's rows came from.

    For each write: the Dagster run, the code version, the settings, and each input with its hash.
    """
    from perf_assets.catalog import open_store

    store = open_store()
    names = [row["name"] for row in store.query("SHOW TABLES") if row["name"] != "lineage"]
    if table not in names:
        raise BadInputError(f"There is no table {table!r}. The tables are: {', '.join(names)}.")
    query = "FROM lineage WHERE table_name = ? ORDER BY published_at, publication_id, input"
    rows = store.query(query, [table])
    if partition is not None:
        partition = as_stored(partition, {row["partition"] for row in rows})
        rows = [row for row in rows if row["partition"] == partition]
    if not rows:
        raise BadInputError(f"Nothing has been written to {table}" + (f" for {partition!r}." if partition else " yet."))
    if output_format != "table":
        print_rows(list(rows[0]), [list(row.values()) for row in rows], output_format)
        return
    for _, group in groupby(rows, itemgetter("publication_id")):
        inputs = list(group)
        click.secho(printable(f"{table} {inputs[0]['partition']}"), bold=True)
        for name in ("asset", "dagster_run_id", "code_version", "settings", "published_at", "publication_id"):
            click.echo(printable(f"  {name:<16}{inputs[0][name]}"))
        for row in inputs:
            if row["input"]:
                click.echo(printable(f"  {'input':<16}{row['input']}  {row['input_version']}"))
