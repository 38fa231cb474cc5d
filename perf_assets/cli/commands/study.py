from collections.abc import Callable

import click

from perf_assets.cli.engine_options import Resources, engine_options, numbers
from perf_assets.study.buckets import BUCKETS


def _edges_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, buckets in reversed(BUCKETS.items()):
        command = click.option(buckets.option, name, callback=numbers, metavar="A,B,…", help=buckets.help)(command)
    return command


@click.command("study")
@click.argument("cell", required=False)
@click.argument("tables", nargs=-1)
@_edges_options
@engine_options
def command(cell: str | None, tables: tuple[str, ...], resources: Resources, **edges: list[float] | None) -> None:
    """Bring a cell's analyses up to date, with your own in data/analyses.

    CELL is one that `trace` has read; by default each of them. TABLES are by default all. A cell remembers its edges.

    Try: perf-assets study synthetic attempt_outcomes
    """
    from perf_assets.cli.studying import run_study

    run_study(cell, tables, edges, resources)
