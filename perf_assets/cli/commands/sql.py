import click

from perf_assets.cli.output import format_option, print_rows
from perf_assets.errors import BadInputError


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
    from perf_assets.traces.views import create_views

    if not query.strip():
        raise BadInputError('The query is empty. Try: perf-assets sql "SHOW TABLES"')
    store = open_store()
    with store.connect() as connection:
        try:
            create_views(connection, store.root, query)
            cursor = connection.execute(query)
            rows = chain.from_iterable(iter(lambda: cursor.fetchmany(10_000), []))
            print_rows([column[0] for column in cursor.description], rows, output_format)
        except duckdb.Error as error:
            raise BadInputError(str(error)) from None
