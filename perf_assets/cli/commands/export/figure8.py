import json
from pathlib import Path

import click

from perf_assets.cli.output import output_option, write_output
from perf_assets.errors import BadInputError
from perf_assets.text import file_stem


@click.command("figure8")
@click.argument("cell", required=False)
@click.option("--cell", "named_cell", hidden=True)
@output_option
def command(cell: str | None, named_cell: str | None, output: Path | None) -> None:
    """A cell's counts, as the original's CELL_figure8.json. CELL may be left out if there is only one."""
    from perf_assets.catalog import open_store
    from perf_assets.text import as_stored
    from perf_assets.traces.figures import published_figures

    figures = published_figures(open_store())
    cell = as_stored(cell or named_cell or (next(iter(figures)) if len(figures) == 1 else ""), figures)
    if cell not in figures:
        known = f"The cells are: {', '.join(figures)}." if figures else "Run `perf-assets trace` first."
        raise BadInputError(f"There is no figure 8 for cell {cell!r}. {known}" if cell else f"Name a cell. {known}")
    if figures[cell].coverage.partial:
        click.echo("This figure is partial: see the table figure8_coverage.", err=True)
    write_output(
        output or Path(f"{file_stem(cell)}_figure8.json"), json.dumps(figures[cell].in_original_format()) + "\n"
    )
