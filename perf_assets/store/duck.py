"""DuckDB connections that stay on this machine."""

import glob
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from perf_assets import settings
from perf_assets.store.files import TEMPORARY_SUFFIX
from perf_assets.text import sql_literal


def connect(database: Path | str = ":memory:", **config: str) -> duckdb.DuckDBPyConnection:
    # DuckDB otherwise downloads an extension when a query seems to want one.
    connection = duckdb.connect(database, config={"autoinstall_known_extensions": "false", **config})
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    return connection


def limit_resources(connection: duckdb.DuckDBPyConnection, spill: Path) -> None:
    """Holds a user's query to the cores and memory of the settings. What does not fit goes to `spill`."""
    with suppress(OSError):  # On a read-only folder, queries that fit in memory still work.
        spill.mkdir(parents=True, exist_ok=True)
    connection.execute(
        f"SET threads = {settings.cores()}; SET memory_limit = '{settings.memory_limit_mb()}MB'; "
        f"SET temp_directory = {sql_literal(spill / f'.{uuid.uuid4().hex}{TEMPORARY_SUFFIX}')}"
    )


def dictionaries(result: duckdb.DuckDBPyConnection) -> list[dict[str, Any]]:
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def file_literal(file: Path) -> str:
    """SQL for exactly this file, whatever characters its path holds."""
    return sql_literal(glob.escape(str(file)))


def read_parquet(files: Iterable[Path], same_schema: bool = False) -> str:
    paths = ", ".join(map(file_literal, files))
    return f"read_parquet([{paths}], union_by_name = {not same_schema}, hive_partitioning = false)"
