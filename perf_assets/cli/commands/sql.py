from pathlib import Path
from typing import TYPE_CHECKING

import click

from perf_assets.cli.output import format_option, print_rows
from perf_assets.errors import BadInputError

if TYPE_CHECKING:
    import duckdb


@click.command("sql")
@click.argument("query")
@format_option
def command(query: str, output_format: str) -> None:
    """Query the tables, whoever has the DuckDB file open.

    Try: perf-assets sql "SHOW TABLES"
    """
    from itertools import chain

    import duckdb

    from perf_assets.catalog import open_store
    from perf_assets.traces.views import create_views, error_message

    store = open_store()
    with store.connect() as connection:
        try:
            _refuse_changes(connection.extract_statements(query), store.layout.analyses)
            create_views(connection, store.root, query)
            if not (cursor := connection.execute(query)):
                raise BadInputError('The query is empty. Try: perf-assets sql "SHOW TABLES"')
            rows = chain.from_iterable(iter(lambda: cursor.fetchmany(10_000), []))
            names = [column[0] for column in cursor.description]
            if output_format == "json" and (twice := [name for name in names if names.count(name) > 1]):
                raise BadInputError(f"Two columns are named {twice[0]}, and JSON would keep one. Rename one with AS.")
            print_rows(names, rows, output_format)
        except duckdb.Error as error:
            raise BadInputError(error_message(error)) from None


def _refuse_changes(statements: "list[duckdb.Statement]", analyses: Path) -> None:
    """A view or table serves the statements after it. As the last one, it would be forgotten in silence."""
    if statements and statements[-1].type.name in {"CREATE", "DROP", "ALTER", "INSERT", "UPDATE", "DELETE"}:
        raise BadInputError(
            "Nothing that `sql` creates or changes outlasts the command. To keep a query as a table, save its SELECT "
            f"as {analyses / 'NAME.sql'} and run `perf-assets study`. To remove results, use `perf-assets forget`."
        )
