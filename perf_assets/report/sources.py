"""The lineage of what the report shows."""

from collections.abc import Collection
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any

from duckdb import DuckDBPyConnection

MOST_INPUTS = 12


def run_sources(connection: DuckDBPyConnection) -> dict[str, str]:
    """The source of each run. One import publishes many files, so there the file's hash is part of it."""
    query = "SELECT run_id, concat_ws('-', publication_id, source_hash) FROM benchmark_runs"
    return dict(connection.execute(query).fetchall())


def describe_sources(connection: DuckDBPyConnection, sources: Collection[str]) -> dict[str, dict[str, Any]]:
    """Who wrote each source, and its first inputs. A source is a publication's id, or one of `run_sources`."""
    query = files("perf_assets.report").joinpath("sql/sources.sql").read_text()
    rows = connection.sql(query, params={"sources": list(sources), "most": MOST_INPUTS}).to_arrow_table().to_pylist()
    for row in rows:
        row["inputs"] = [(_without_home(name), version) for name, version in row["inputs"] or []]
    return {row["id"]: row for row in rows}


def _without_home(name: str) -> str:
    """The report is sent around, and its readers need a file's name and hash, not the sender's folders."""
    path = PurePosixPath(name)
    return "/".join(["…", *path.parts[1:][-2:]]) if path.is_absolute() else name
