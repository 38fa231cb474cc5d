import click

from perf_assets.cli.history import current_store, metric_option, suite_option
from perf_assets.cli.output import format_option, print_rows


@click.command("changes")
@suite_option
@metric_option
@click.option("--verdict", type=click.Choice(["regression", "improvement", "change"]), help="Only these shifts.")
@format_option
def command(suites: tuple[str, ...], metric: str, verdict: str | None, output_format: str) -> None:
    """List the level shifts in history, by revision, newest first."""
    from perf_assets.history.series import load_timelines, matching
    from perf_assets.history.tables import METRIC_CHANGES
    from perf_assets.history.wording import CHANGE_HEADER, change_cells

    with current_store().connect() as connection:
        timelines = load_timelines(connection, suites)
        rows = connection.sql("FROM metric_changes ORDER BY ordinal").to_arrow_table().to_pylist()
    names = matching((row["name"] for row in rows), metric)
    rows = [row for row in rows if row["suite"] in timelines and row["name"] in names]
    rows = [row for row in rows if verdict in (None, row["verdict"])]
    if output_format != "table":
        header = [column.name for column in METRIC_CHANGES.columns]
        print_rows(header, ([row[name] for name in header] for row in rows), output_format)
    elif rows:
        print_rows(CHANGE_HEADER, map(change_cells, rows))
    elif verdict or metric != "*":
        click.echo("No level shift matches. Leave out --metric and --verdict to see all.", err=True)
    else:
        empty = "There are no runs yet. Add some with `perf-assets bench` or `perf-assets import`."
        click.echo("No level shifts. A shift takes about ten runs to show." if timelines else empty, err=True)
