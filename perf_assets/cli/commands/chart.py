from pathlib import Path

import click


@click.command("chart")
@click.argument("table")
@click.argument("cells", nargs=-1)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The file to write: .pdf, .png, .svg or .html.",
)
@click.option("--plain", is_flag=True, help="For a paper: the title and the notes go to NAME.caption.txt instead.")
@click.option("--columns", type=click.IntRange(1, 2), help="Fit 1 or 2 columns of a paper.  [default: 2 if --plain]")
@click.option("--width-pt", type=click.FloatRange(120, 2000), help="Fit exactly this width, at 72 points an inch.")
@click.option("--panel", "panels", metavar="LETTER", multiple=True, help="Only this panel: a, b, … Repeat for several.")
@click.option("--tier", "tiers", metavar="TIER", multiple=True, help="figure8: only this tier. Repeat for several.")
@click.option("--without-time-zero", is_flag=True, help="figure8: leave out holds from before the trace began.")
@click.option("--first-holds", is_flag=True, help="figure8: only a task's first hold on each machine.")
def command(
    table: str,
    cells: tuple[str, ...],
    output: Path,
    plain: bool,
    columns: int | None,
    width_pt: float | None,
    panels: tuple[str, ...],
    tiers: tuple[str, ...],
    without_time_zero: bool,
    first_holds: bool,
) -> None:
    """Draw figure8, an analysis or a query of your own.

    CELLS stand side by side; by default all. 2011 or 2019 is all real cells of that year together.

    Try: perf-assets chart attempt_outcomes 2011 2019 --plain --columns 1 -o outcomes.pdf
    """
    from perf_assets import charts
    from perf_assets.catalog import open_store
    from perf_assets.study.drawings import drawing
    from perf_assets.study.pending import warn_if_outdated
    from perf_assets.traces.figures import Narrowing
    from perf_assets.traces.plots import files
    from perf_assets.traces.plots.layout import size_of

    files.format_of(output)
    charts.warm_up()
    chart = drawing(store := open_store(), table, cells, Narrowing(_listed(tiers), without_time_zero, first_holds))
    chart = chart.only(_listed(panels)) if panels else chart
    warn_if_outdated(store, table, cells)
    for path in files.write(chart, output, size_of(columns, width_pt, plain=plain), plain=plain):
        click.echo(f"Wrote {path}", err=True)


def _listed(values: tuple[str, ...]) -> list[str]:
    """A repeated option's values, each of which may be a list with commas."""
    return [word.strip().lower() for value in values for word in value.split(",")]
