from dataclasses import astuple, fields

import click

from perf_assets.cli.history import statistic_option, suite_option
from perf_assets.cli.output import format_option, print_rows


@click.command("compare")
@click.argument("a")
@click.argument("b")
@suite_option
@statistic_option
@format_option
def command(a: str, b: str, suites: tuple[str, ...], statistic: str | None, output_format: str) -> None:
    """Compare two revisions: B over A, with 95 % intervals, worst first.

    A and B are revisions, the starts of commit hashes, branches or run ids. Their settings may differ.
    """
    from perf_assets.catalog import open_store
    from perf_assets.history.compare import Comparison, compare
    from perf_assets.history.policy import read_policy
    from perf_assets.history.wording import amount

    with open_store().connect() as connection:
        found = compare(connection, a, b, suites, read_policy(statistic=statistic))
    if output_format != "table":
        print_rows([field.name for field in fields(Comparison)], map(astuple, found), output_format)
    else:
        rows = (
            [
                each.verdict,
                each.suite,
                each.name,
                "" if each.ratio is None else f"{each.ratio:.3f}",
                "unknown" if each.low is None else f"{each.low:.3f} to {each.high:.3f}",
                amount(each.a, each.unit),
                amount(each.b, each.unit),
                f"{each.runs_a} and {each.runs_b}",
            ]
            for each in found
        )
        print_rows(["verdict", "suite", "metric", "ratio", "95 % interval", a, b, "runs"], rows)
    if any(each.verdict == "uncertain" for each in found):
        click.echo("Uncertain: too few runs show how much runs differ. Run each side twice or more.", err=True)
