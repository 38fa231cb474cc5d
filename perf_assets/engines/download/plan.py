"""What a download would fetch, worked out before anything is written."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path

from perf_assets.engines.download.bucket import Bucket, StoredFile
from perf_assets.engines.download.layout import Layout, layout_of
from perf_assets.engines.download.transfer import Shard
from perf_assets.errors import BadInputError, RunFailedError


@dataclass(frozen=True)
class TablePlan:
    name: str
    published: int
    """How many shards the bucket has."""
    shards: list[Shard]


@dataclass(frozen=True)
class Plan:
    folder: Path
    tables: list[TablePlan]

    def missing(self) -> list[Shard]:
        return [shard for table in self.tables for shard in table.shards if not shard.path.exists()]

    def free_bytes(self) -> int:
        return shutil.disk_usage(next(path for path in (self.folder, *self.folder.parents) if path.exists())).free

    def check_present(self, *, contents: bool) -> None:
        """Refuses to pass over, or to overwrite, a file that has a shard's name and is something else."""
        present = [shard for table in self.tables for shard in table.shards if shard.path.exists()]
        if wrong := [shard.file.name for shard in present if not shard.is_intact(contents=contents)]:
            raise BadInputError(
                f"These files in {self.folder} differ from Google's (cut short, or edited?). "
                "Move or delete them, and run the command again:\n  " + "\n  ".join(wrong)
            )


def plan_download(
    endpoint: str,
    cell: str,
    folder: Path,
    tables: Sequence[str] = (),
    shards: Sequence[range] = (),
    file_format: str | None = None,
) -> Plan:
    """By default every shard of the tables that figure 8 reads."""
    layout = layout_of(cell)
    chosen_format, names = layout.file_format(file_format), layout.tables(tables)
    bucket = Bucket(endpoint, layout.bucket)

    def plan_table(table: str) -> TablePlan:
        _refuse_second_format(layout, folder, table, chosen_format)
        published: dict[int, StoredFile] = {}
        for file in bucket.files(table + layout.separator):
            if (number := layout.shard_number(file.name, table, chosen_format)) is not None:
                published[number] = file
        if not published:
            raise RunFailedError(
                f"{bucket.name} lists no {chosen_format} shards of {table}. Try another --file-format."
            )
        # No part of a cell makes sense without its machines.
        is_whole = not shards or table == "machine_events"
        numbers = [number for number in published if is_whole or any(number in chosen for chosen in shards)]
        return TablePlan(table, len(published), [Shard(bucket, published[number], folder) for number in numbers])

    with ThreadPool(len(names)) as pool:
        planned = pool.map(plan_table, names)
    sharded = [table for table in planned if table.name != "machine_events"]
    if sharded and not any(table.shards for table in sharded):
        sizes = ", ".join(f"{table.name} has 0-{table.published - 1}" for table in sharded)
        raise BadInputError(f"None of the chosen shards exists: {sizes}.")
    return Plan(folder, planned)


def _refuse_second_format(layout: Layout, folder: Path, table: str, file_format: str) -> None:
    for other in layout.shard_patterns.keys() - {file_format}:
        if any(layout.shard_number(path.name, table, other) is not None for path in folder.glob(f"{table}*")):
            raise BadInputError(
                f"{folder} already holds {table} as {other}, and the {file_format} shards repeat the same rows. "
                f"Go on with --file-format {other}, or move those files away."
            )
