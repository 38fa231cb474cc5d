"""What a file's path says about it: its table, its cell and its number."""

import os
import re

from perf_assets.errors import BadInputError

TABLES_READ = ("instance_events", "instance_usage", "machine_events", "task_events", "task_usage")
OTHER_TABLES = ("collection_events", "machine_attributes", "job_events", "task_constraints")

_TABLE = re.compile("|".join(TABLES_READ + OTHER_TABLES), re.IGNORECASE)
_COMPANION = re.compile(
    r"(readme|licen[cs]e|(md5|sha\d+)sums?)(\.\w+)?|schema\.csv|.*\.schema\.json|_success|thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"part-(\d{5})-of-(\d{5})|(?<!\d)(0{7}\d{5})(?!\d)")


def table_of(path: str) -> str | None:
    """From the file's name, else from a folder named for a table, as in `task_events/part-00000-of-00500.csv.gz`."""
    *folders, name = path.split(os.sep)  # noqa: PTH206 - Path objects triple the cost of a sensor tick
    if found := _TABLE.search(name):
        return found[0].lower()
    return next((folder.lower() for folder in reversed(folders[-2:]) if _TABLE.fullmatch(folder)), None)


def is_passed_over(path: str) -> bool:
    """Google's other tables, and the files that come with a download."""
    return table_of(path) in OTHER_TABLES or bool(_COMPANION.fullmatch(path.rpartition(os.sep)[2]))


def cell_of(path: str) -> str:
    """The name's prefix, as in `a_machine_events.csv`; else the nearest folder that is not named for a table."""
    *folders, name = path.split(os.sep)  # noqa: PTH206
    before_table = name[: found.start()] if (found := _TABLE.search(name)) else ""
    if before_table.endswith("_") and before_table.strip("_"):
        cell = before_table.removesuffix("_")
    else:
        cell = next((folder for folder in reversed(folders) if folder and not _TABLE.fullmatch(folder)), "traces")
    return cell.removeprefix("clusterdata_2019_") or cell


def check_cell(cell: str) -> str:
    """A cell is also the key of a Dagster partition."""
    if not cell.strip() or "..." in cell or not cell.isprintable() or len(cell) > 200:
        raise BadInputError(
            f"{cell[:200]!r} cannot name a cell: use 1 to 200 printable characters, without three dots in a row. "
            "Rename the folder, or give --cell."
        )
    return cell


def shard_number(path: str) -> tuple[int, int | None] | None:
    """The shard's number, and how many there are where the name says so."""
    found = _NUMBER.search(path.rpartition(os.sep)[2])
    if not found:
        return None
    return (int(found[3]), None) if found[3] else (int(found[1]), int(found[2]))
