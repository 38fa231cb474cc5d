import logging
import sys
from typing import TYPE_CHECKING

import click

from perf_assets.cli.output import print_rows
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.text import counted

if TYPE_CHECKING:
    from perf_assets.engines.download.plan import Download
    from perf_assets.engines.download.transfer import Shard

log = logging.getLogger(__name__)

ASK_ABOVE_BYTES = 10 * 10**9
RESUME = "What arrived is kept: run the same command again to go on."


@click.command("download")
@click.argument("cell", type=str.lower)
@click.option("--table", "tables", multiple=True, help="A table, or all. Repeat for more. By default figure 8's three.")
@click.option("--shards", metavar="0-9,15", help="Only these shards of each table. By default all.")
@click.option("--file-format", type=click.Choice(["parquet", "json", "csv"]), help="By default parquet; csv for 2011.")
@click.option("--parallel", default=8, show_default=True, type=click.IntRange(1, 64), help="Shards fetched at once.")
@click.option("--dry-run", is_flag=True, help="Show the sizes and fetch nothing.")
@click.option("--verify", is_flag=True, help="Check the contents of shards that are already here, not just their size.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before fetching more than 10 GB.")
@click.option("--endpoint", metavar="URL", help="A mirror of Google's storage. By default PERF_ASSETS_STORAGE_URL.")
def command(
    cell: str,
    tables: tuple[str, ...],
    shards: str | None,
    file_format: str | None,
    parallel: int,
    dry_run: bool,
    verify: bool,
    yes: bool,
    endpoint: str | None,
) -> None:
    """Fetch shards of Google's public Borg traces.

    CELL is a to h for 2019, or 2011. Files go to traces/CELL in the data folder. Run it again to resume.

    `perf-assets trace gs://clusterdata_2019_a` reads them in place instead, and needs far less disk.

    Try: perf-assets download a --shards 0-3
    """
    from perf_assets.catalog import open_store
    from perf_assets.engines.download.plan import plan_download
    from perf_assets.store.files import locked
    from perf_assets.traces.naming import parse_shards

    store = open_store()
    chosen = [] if shards is None else parse_shards(shards)
    log.info("Listing the shards of cell %s.", cell)
    plan = plan_download(endpoint, cell, store.layout.traces / cell, tables, chosen, file_format)
    needed = _show(plan)
    plan.check_present(contents=verify)
    if dry_run:
        return
    _agree(needed, plan.free_bytes(), yes)
    with (
        locked(store.layout.lock(f"download-{cell}"), waiting="Waiting for another download of this cell to finish."),
        locked(store.machine_lock, shared=True, waiting="Waiting for a benchmark to finish."),
    ):
        plan.save_listing()
        _fetch(plan.missing(), parallel)
    log.info("The chosen shards are in %s. `perf-assets trace` on that folder reads them, as does the UI.", plan.folder)


def _show(plan: "Download") -> int:
    """Prints the sizes, and returns the bytes still to fetch."""
    from rich.filesize import decimal

    remaining = [sum(shard.remaining_bytes() for shard in table.shards) for table in plan.tables]
    rows = [
        (table.name, len(table.shards), table.published, decimal(sum(s.file.size for s in table.shards)), decimal(left))
        for table, left in zip(plan.tables, remaining, strict=True)
    ]
    print_rows(["table", "shards", "of", "size", "to fetch"], rows)
    click.echo(f"\n{decimal(sum(remaining))} to fetch, {decimal(plan.free_bytes())} free.")
    if any(len(table.shards) < table.published for table in plan.tables):
        log.info("Part of a cell is for trying things out: its figure 8 will not stand for the whole cell.")
    return sum(remaining)


def _agree(needed: int, free: int, yes: bool) -> None:
    if needed > free:
        raise BadInputError(
            "That does not fit. Choose fewer --shards, set PERF_ASSETS_DATA to a larger disk, "
            "or read the bucket in place with `perf-assets trace gs://…`."
        )
    if needed > ASK_ABOVE_BYTES and not yes:
        if not sys.stdin.isatty():
            raise BadInputError("That is more than 10 GB. Add --yes to fetch it, or choose fewer --shards.")
        if not click.confirm("Fetch it?", err=True):
            raise BadInputError("Nothing was fetched. --shards chooses a part.")


def _fetch(shards: "list[Shard]", parallel: int) -> None:
    from rich import progress
    from rich.console import Console

    from perf_assets.engines.download.transfer import fetch_all

    console = Console(stderr=True)
    columns = ("{task.description}", progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn())
    failures = []
    with progress.Progress(*columns, progress.TimeRemainingColumn(), console=console, transient=True) as bar:
        total, received = sum(shard.file.size for shard in shards), sum(shard.received_bytes() for shard in shards)
        task = bar.add_task(f"0/{len(shards)}", total=total, completed=received)
        try:
            for done, (shard, failure) in enumerate(fetch_all(shards, parallel, lambda n: bar.advance(task, n)), 1):
                bar.update(task, description=f"{done}/{len(shards)}")
                if failure:
                    failures.append(failure)
                elif not console.is_terminal:
                    log.info("%d/%d %s", done, len(shards), shard.file.name)
        except RunFailedError as error:
            raise RunFailedError(f"{error} {RESUME}") from None
    if failures:
        raise RunFailedError("\n".join([f"{counted(len(failures), 'shard')} failed. {RESUME}", *sorted(failures)]))
