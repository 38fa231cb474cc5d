from typing import Any

import click

from perf_assets.cli.history import metric_option, policy_options, suite_option
from perf_assets.cli.output import format_option, print_rows


@click.command("changes")
@suite_option
@metric_option
@click.option("--verdict", type=click.Choice(["regression", "improvement", "change"]), help="Only these shifts.")
@click.option("--standing", is_flag=True, help="Only regressions that are neither fixed nor accepted.")
@policy_options
@format_option
def command(
    suites: tuple[str, ...], metric: str, verdict: str | None, standing: bool, output_format: str, **choices: Any
) -> None:
    """List the level shifts and trends on the default branch, by revision, newest first."""
    from perf_assets.catalog import open_store
    from perf_assets.history.policy import read_policy
    from perf_assets.history.review import current_changes
    from perf_assets.history.series import matching
    from perf_assets.history.tables import METRIC_CHANGES
    from perf_assets.history.timelines import load_timelines
    from perf_assets.history.wording import CHANGE_HEADER, change_cells

    store = open_store()
    with store.connect() as connection:
        timelines = load_timelines(connection, suites)
    rows = [
        row for row in current_changes(store, read_policy(**choices)) if not standing or row["status"] == "standing"
    ]
    names = matching((row["name"] for row in rows), metric)
    rows = [row for row in rows if row["suite"] in timelines and row["name"] in names]
    rows = [row for row in rows if verdict in (None, row["verdict"])]
    if output_format != "table":
        header = [column.name for column in METRIC_CHANGES.columns]
        print_rows(header, ([row[name] for name in header] for row in rows), output_format)
    elif rows:
        on_several = {suite for suite, runs in timelines.items() if len({run.environment_id for run in runs}) > 1}
        print_rows(CHANGE_HEADER, (change_cells(row, with_environment=row["suite"] in on_several) for row in rows))
    elif verdict or standing or metric != "*":
        click.echo("No level shift matches. Leave out --metric, --verdict and --standing to see all.", err=True)
    else:
        empty = "There are no runs yet. Add some with `perf-assets bench` or `perf-assets import`."
        click.echo("No level shifts. A shift takes about ten runs to show." if timelines else empty, err=True)
