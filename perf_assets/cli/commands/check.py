import sys

import click

from perf_assets.cli.history import current_store, suite_option


@click.command("check")
@suite_option
def command(suites: tuple[str, ...]) -> None:
    """Gate each suite's newest revision against its own history.

    Prints a Markdown summary. Exit status: 0 no regression, 1 a regression, 2 nothing could be judged,
    3 a suite's newest run failed.
    """
    from perf_assets.history.gate import EXIT_STATUS, judge
    from perf_assets.history.state import History
    from perf_assets.history.summary import summarise

    with current_store().connect() as connection:
        gate = judge(History.load(connection, suites))
    click.echo(summarise(gate), nl=False)
    sys.exit(EXIT_STATUS[gate.outcome])
