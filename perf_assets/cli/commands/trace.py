import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from perf_assets.cli.output import Command
from perf_assets.errors import BadInputError
from perf_assets.text import counted, printable
from perf_assets.traces.edges import checked
from perf_assets.traces.naming import check_cell

log = logging.getLogger(__name__)


def _edges(context: click.Context, option: click.Parameter, text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        return checked(str(option.name).removesuffix("_edges"), [float(edge) for edge in text.split(",")])
    except ValueError:
        raise click.BadParameter(f"{text!r} is not numbers between commas, such as 0.25,0.5,0.75.") from None


def _edges_option(name: str, at_first: str) -> Callable[[Command], Command]:
    return click.option(f"--{name}-edges", callback=_edges, metavar="A,B,…", help=f"Bucket edges. At first {at_first}.")


@click.command("trace")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--cell", help="The cell of all these files. By default the file name's prefix, else the folder's name.")
@_edges_option("request", "0.025,0.05,0.075")
@_edges_option("reservation", "0.2,0.4,0.6,0.8,1")
@_edges_option("utilization", "0.2,0.4,0.6,0.8,1")
@click.option(
    "--machine-utilization", is_flag=True, help="Also count by machine usage, now and whenever the cell changes."
)
@_edges_option("machine-utilization", "0.2,0.4,0.6,0.8,1")
@click.option(
    "--engine",
    type=click.Choice(["local", "spark"], case_sensitive=False),
    help="Where to read and count. By default PERF_ASSETS_ENGINE, else local.",
)
@click.option(
    "--spark-master",
    metavar="URL",
    help="Such as spark://host:7077; implies --engine spark. By default PERF_ASSETS_SPARK_MASTER, else this machine.",
)
@click.option("--spark-conf", metavar="NAME=VALUE", multiple=True, help="A Spark property. Repeat it for several.")
@click.option("--spark-timeout-s", type=click.FloatRange(1, 86_400), help="Wait for executors.  [default: 300]")
@click.option("--memory-limit-mb", type=int, help="Memory to stay within; on a cluster, per task.  [default: 2000]")
@click.option("--spill-folder", type=click.Path(file_okay=False), help="Where rows wait.  [default: data/spill]")
def command(
    paths: tuple[Path, ...],
    cell: str | None,
    machine_utilization: bool,
    machine_utilization_edges: list[float] | None,
    engine: str | None,
    spark_master: str | None,
    spark_conf: tuple[str, ...],
    spark_timeout_s: float | None,
    memory_limit_mb: int | None,
    spill_folder: str | None,
    **edges: list[float] | None,
) -> None:
    """Read new or changed trace shards and update figure 8.

    PATHS are files or folders; by default data/traces. A cell remembers its edges, and
    `trace --cell NAME --request-edges …` with no path counts it again from what was read.
    """
    from perf_assets.catalog import open_store
    from perf_assets.cli.runs import run_job
    from perf_assets.engines.spark.cluster import parse_settings
    from perf_assets.traces.figures import published_figures
    from perf_assets.traces.tables import FIGURE8_MACHINE_UTILIZATION

    spark = {"master": spark_master, "settings": parse_settings(spark_conf), "timeout_s": spark_timeout_s}
    resources: dict[str, dict[str, Any]] = {
        "trace_engine": {"engine": engine, "memory_limit_mb": memory_limit_mb, "spill_folder": spill_folder},
        "spark": {name: value for name, value in spark.items() if value is not None},
    }
    store = open_store()
    names = _cells(paths, cell)
    with_machines = published_figures(store, FIGURE8_MACHINE_UTILIZATION)
    failed = 0
    for name in names:
        config: dict[str, dict[str, Any]] = {
            "trace_files": {"paths": [str(path.absolute()) for path in paths], "whole_paths": bool(cell and paths)},
            "figure8": edges,
        }
        if machine_utilization or machine_utilization_edges or name in with_machines:
            config["figure8_machine_utilization"] = {"edges": machine_utilization_edges}
        run_job("trace", config, resources=resources, partition=name, only=[*config, "figure8_all_cells"])
        failed += _report(name)
    if failed:
        raise BadInputError(f"{counted(failed, 'file')} could not be read, so figure 8 is partial.")


def _cells(paths: tuple[Path, ...], cell: str | None) -> list[str]:
    """The cells that have files under `paths`, or had."""
    from perf_assets.catalog import open_store
    from perf_assets.traces.files import published_files
    from perf_assets.traces.sources import Sources

    store = open_store()
    sources, known = Sources(store.root, paths, cell if paths else None), published_files(store)
    names = {*sources.cells, *(name for name, files in known.items() if any(map(sources.covers, files)))}
    if cell is not None:
        names = {check_cell(cell)} & (names if paths else {*names, *known})
    if not names:
        place = ", ".join(map(str, paths or [store.root / "traces"]))
        raise BadInputError(
            f"There are no trace shards{f' of cell {cell}' if cell else ''} in {place}. "
            "`perf-assets download` fetches some."
        )
    return sources.in_turn(map(check_cell, names))


def _report(cell: str) -> int:
    """Prints the figure's coverage and what became of each file that does not count. Returns how many failed."""
    from perf_assets.catalog import open_store
    from perf_assets.text import file_stem
    from perf_assets.traces.figures import published_figures
    from perf_assets.traces.files import published_files

    store = open_store()
    files = published_files(store, cell)[cell]
    for file in files:
        if file.status != "read":
            log.warning("%s: %s", file.path, file.error or f"{file.status}: {file.note}")
    figure = published_figures(store)[cell]
    chart = store.root / "charts" / "figure8" / file_stem(cell)
    click.echo(printable("\n  ".join([figure.title, *figure.coverage.sentences(), f"Chart: {chart}.html, and .svg"])))
    return figure.coverage.shards_failed
