import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from perf_assets.cli.engine_options import Resources, engine_options, numbers
from perf_assets.cli.output import Command
from perf_assets.errors import BadInputError
from perf_assets.text import counted, file_stem, printable
from perf_assets.traces.edges import checked
from perf_assets.traces.naming import check_cell, named_paths

if TYPE_CHECKING:
    from perf_assets.store import Store

log = logging.getLogger(__name__)


def _edges(context: click.Context, option: click.Parameter, text: str | None) -> list[float] | None:
    edges = numbers(context, option, text)
    return None if edges is None else checked(str(option.name).removesuffix("_edges"), edges)


def _edges_option(name: str, at_first: str) -> Callable[[Command], Command]:
    return click.option(f"--{name}-edges", callback=_edges, metavar="A,B,…", help=f"Bucket edges. At first {at_first}.")


@click.command("trace")
@click.argument("paths", nargs=-1)
@click.option("--cell", help="The cell of all these files. By default the file name's prefix, else the folder's name.")
@click.option("--shards", metavar="0-9,15", help="Only these shards of each table. By default all.")
@click.option(
    "--file-format",
    type=click.Choice(["parquet", "json", "csv"]),
    help="The format that counts where a table comes in several. In Google's buckets, parquet by default.",
)
@click.option("--prune", is_flag=True, help="Drop the rows of shards whose files are missing. Otherwise they are kept.")
@_edges_option("request", "0.025,0.05,0.075")
@_edges_option("reservation", "0.2,0.4,0.6,0.8,1")
@_edges_option("utilization", "0.2,0.4,0.6,0.8,1")
@click.option(
    "--machine-utilization", is_flag=True, help="Also count by machine usage, now and whenever the cell changes."
)
@_edges_option("machine-utilization", "0.2,0.4,0.6,0.8,1")
@engine_options
def command(
    paths: tuple[str, ...],
    cell: str | None,
    shards: str | None,
    file_format: str | None,
    prune: bool,
    machine_utilization: bool,
    machine_utilization_edges: list[float] | None,
    resources: Resources,
    **edges: list[float] | None,
) -> None:
    """Read new or changed trace shards and update figure 8.

    PATHS are files, folders, or gs:// and s3:// URLs; by default data/traces. A cell remembers its edges, and
    `trace --cell NAME --request-edges …` with no path counts it again from what was read.

    Try: perf-assets trace gs://clusterdata_2019_a --shards 0-3
    """
    from perf_assets.catalog import open_store
    from perf_assets.cli.tracing import Request, update_cell
    from perf_assets.traces.cells import cells_to_read
    from perf_assets.traces.sources import Sources
    from perf_assets.traces.tables import FIGURE8, FIGURE8_MACHINE_UTILIZATION

    store, cell = open_store(), None if cell is None else check_cell(cell)
    sources = Sources(store.root, paths, cell if paths else None, shards=shards, file_format=file_format, prune=prune)
    files: dict[str, object] = {"paths": sources.paths, "whole_paths": bool(cell and paths)}
    files |= {"shards": shards, "file_format": file_format, "prune": prune}
    if sources.passed_over:
        log.info("Passed over, by their names: %s.", named_paths(sources.passed_over))

    problems = []
    for name in cells_to_read(store, sources, cell):
        figures = {FIGURE8: {option.removesuffix("_edges"): given for option, given in edges.items()}}
        if machine_utilization or machine_utilization_edges or store.publication("figure8_machine_utilization", name):
            figures[FIGURE8_MACHINE_UTILIZATION] = {"machine_utilization": machine_utilization_edges}
        try:
            if update_cell(store, name, Request(sources, files, figures, resources)):
                problems += _report(store, name)
            else:
                click.echo(printable(f"No file of cell {name} is left, so it was forgotten."))
        except BadInputError as error:
            problems.append(str(error))
    if problems:
        raise BadInputError("\n".join(dict.fromkeys(problems)))


def _report(store: "Store", cell: str) -> list[str]:
    """Prints the figure's coverage. Returns a sentence if files failed."""
    from perf_assets.traces.figures import published_figures
    from perf_assets.traces.files import published_files

    figure = published_figures(store)[cell]
    chart = store.layout.charts / "figure8" / file_stem(cell)
    click.echo(printable("\n  ".join([figure.title, *figure.coverage.sentences(), f"Chart: {chart}.html, and .svg"])))
    failed = sum(bool(file.error) for file in published_files(store, cell)[cell])
    effect = ", so figure 8 is partial" if figure.coverage.shards_failed else ""
    return [f"{counted(failed, 'file')} of cell {cell} could not be read{effect}."] if failed else []
