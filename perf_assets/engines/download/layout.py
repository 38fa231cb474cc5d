"""Where Google keeps each cell, and what its shards are called."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from perf_assets.errors import BadInputError

CELLS = (*"abcdefgh", "2011")


@dataclass(frozen=True)
class Layout:
    bucket: str
    figure8_tables: tuple[str, ...]
    other_tables: tuple[str, ...]
    separator: str
    """What follows the table in a shard's name."""
    shard_patterns: Mapping[str, str]
    """The rest of the name by file format, the preferred format first. The group is the shard's number."""

    def tables(self, chosen: Sequence[str]) -> list[str]:
        known = (*self.figure8_tables, *self.other_tables)
        if unknown := sorted(set(chosen) - {*known, "all"}):
            raise BadInputError(f"This trace has no table {unknown[0]!r}. Choose from: {', '.join(known)}, all.")
        return [table for table in known if table in (chosen or self.figure8_tables) or "all" in chosen]

    def file_format(self, chosen: str | None) -> str:
        if chosen and chosen not in self.shard_patterns:
            raise BadInputError(f"This trace is published as {' and '.join(self.shard_patterns)}, not as {chosen}.")
        return chosen or next(iter(self.shard_patterns))

    def shard_number(self, name: str, table: str, file_format: str) -> int | None:
        """None for any other name, so a listing cannot make us write outside the cell's folder."""
        match = re.fullmatch(re.escape(table + self.separator) + self.shard_patterns[file_format], name, re.ASCII)
        return int(match[1]) if match else None


def layout_of(cell: str) -> Layout:
    if cell not in CELLS:
        raise BadInputError(f"There is no cell {cell!r}. The 2019 cells are a to h, and the older trace is 2011.")
    if cell == "2011":
        return Layout(
            "clusterdata-2011-2",
            ("machine_events", "task_events", "task_usage"),
            ("job_events", "machine_attributes", "task_constraints"),
            "/",
            {"csv": r"part-(\d{5})-of-\d{5}\.csv\.gz"},
        )
    return Layout(
        f"clusterdata_2019_{cell}",
        ("machine_events", "instance_events", "instance_usage"),
        ("collection_events", "machine_attributes"),
        "-",
        {"parquet": r"(\d{12})\.parquet(?:\.gz)?", "json": r"(\d{12})\.json\.gz"},
    )
