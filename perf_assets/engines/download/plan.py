"""What a download would fetch, worked out before anything is written."""

import json
import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from perf_assets.engines.download.layout import Layout, layout_of
from perf_assets.engines.download.transfer import Shard
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.store.files import write_atomically
from perf_assets.text import counted
from perf_assets.traces.buckets import Bucket, RefusedError
from perf_assets.traces.naming import is_chosen, shard_name
from perf_assets.traces.sources import LISTING

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TableShards:
    name: str
    published: int
    """How many shards the bucket has."""
    shards: list[Shard]


@dataclass(frozen=True)
class Download:
    folder: Path
    tables: list[TableShards]
    listing: dict[str, int]
    """How many shards the bucket has, by table and format."""

    def save_listing(self) -> None:
        """Tells `trace` how many shards there are, so that a figure from fewer is marked as partial."""
        write_atomically(self.folder / LISTING, json.dumps(self.listing, indent=1))

    def missing(self) -> list[Shard]:
        return [shard for table in self.tables for shard in table.shards if not shard.path.exists()]

    def free_bytes(self) -> int:
        return shutil.disk_usage(next(path for path in (self.folder, *self.folder.parents) if path.exists())).free

    def check_present(self, *, contents: bool) -> None:
        """Refuses to pass over, or to overwrite, a file that has a shard's name and is something else."""
        present = [shard for table in self.tables for shard in table.shards if shard.path.exists()]
        verdicts = {shard.file.name: shard.is_held_by(shard.path, contents=contents) for shard in present}
        if unchecked := sum(verdict is None for verdict in verdicts.values()):
            log.warning("The server states no checksum for %s. Only the size was checked.", counted(unchecked, "shard"))
        if wrong := [name for name, verdict in verdicts.items() if verdict is False]:
            raise BadInputError(
                f"These files in {self.folder} differ from Google's (cut short, or edited?). "
                "Move or delete them, and run the command again:\n  " + "\n  ".join(wrong)
            )


def plan_download(
    endpoint: str | None,
    cell: str,
    folder: Path,
    tables: Sequence[str] = (),
    shards: Sequence[range] = (),
    file_format: str | None = None,
) -> Download:
    """By default every shard of the tables that figure 8 reads."""
    layout = layout_of(cell)
    chosen_format, names = layout.file_format(file_format), layout.tables(tables)
    for table in names:
        _refuse_second_format(layout, folder, table, chosen_format)
    bucket = Bucket("gs", layout.bucket, endpoint)
    try:
        objects = bucket.objects()
    except RefusedError as error:
        raise RunFailedError(str(error)) from None
    published = {
        (table, name): [file for file in objects if layout.shard_number(file.name, table, name) is not None]
        for table in layout.tables(["all"])
        for name in layout.shard_patterns
    }

    planned = []
    for table in names:
        if files := published[table, chosen_format]:
            chosen = [Shard(bucket, file, folder) for file in files if is_chosen(shard_name(file.name), shards)]
            planned.append(TableShards(table, len(files), chosen))
        else:
            raise RunFailedError(
                f"{bucket.name} lists no {chosen_format} shards of {table}. Try another --file-format."
            )
    sharded = [table for table in planned if table.name != "machine_events"]
    if sharded and not any(table.shards for table in sharded):
        sizes = ", ".join(f"{table.name} has 0-{table.published - 1}" for table in sharded)
        raise BadInputError(f"None of the chosen shards exists: {sizes}.")
    listing = {f"{table} {name}": len(files) for (table, name), files in published.items() if files}
    return Download(folder, planned, listing)


def _refuse_second_format(layout: Layout, folder: Path, table: str, file_format: str) -> None:
    for other in layout.shard_patterns.keys() - {file_format}:
        if any(layout.shard_number(path.name, table, other) is not None for path in folder.glob(f"{table}*")):
            raise BadInputError(
                f"{folder} already holds {table} as {other}, and the {file_format} shards repeat the same rows. "
                f"Go on with --file-format {other}, or move those files away."
            )
