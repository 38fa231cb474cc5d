"""The lineage of what the report shows."""

from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from perf_assets.history.variants import settings_text
from perf_assets.report.labels import minute
from perf_assets.store.duck import dictionaries

MOST_INPUTS = 12

PUBLICATIONS = f"""
    SELECT publication_id, asset, "partition", dagster_run_id, code_version, settings, epoch(published_at) AS time,
        count(DISTINCT input) AS input_count,
        list_sort(list(DISTINCT [input, input_version]) FILTER (input IS NOT NULL))[:{MOST_INPUTS}] AS inputs
    FROM lineage WHERE publication_id IN (SELECT unnest(?::VARCHAR[])) GROUP BY ALL
"""


class Source(NamedTuple):
    publication_id: str
    file: str | None = None
    """For an imported run, its file and that file's hash. They stand in place of the publication's inputs."""


def run_sources(connection: DuckDBPyConnection) -> dict[str, Source]:
    """By run id."""
    runs = connection.execute(
        "SELECT run_id, suite, publication_id, source, source_hash FROM benchmark_runs"
    ).fetchall()
    files: dict[str, set[str]] = defaultdict(set)
    for _, suite, _, file, _ in runs:
        files[suite] |= {file} - {None}
    short = {suite: _shortened(paths) for suite, paths in files.items()}
    return {
        run_id: Source(publication_id, file and f"{short[suite][file]} {version}")
        for run_id, suite, publication_id, file, version in runs
    }


def describe_publications(connection: DuckDBPyConnection, ids: Collection[str]) -> dict[str, dict[str, str]]:
    """Who wrote each publication and from what, as text by heading."""
    return {row["publication_id"]: _facts(row) for row in dictionaries(connection.execute(PUBLICATIONS, [list(ids)]))}


def _facts(row: dict[str, Any]) -> dict[str, str]:
    inputs = dict(row["inputs"] or [])
    lines = [f"{short} {inputs[name]}" for name, short in _shortened(inputs).items()]
    if more := row["input_count"] - len(inputs):
        lines.append(f"and {more:,} more, which perf-assets lineage lists")
    facts = {
        "Asset": " · ".join(filter(None, (row["asset"], row["partition"]))),
        "Written": minute(row["time"]),
        "Dagster run": row["dagster_run_id"] or "none: a call from Python",
        "Code": row["code_version"],
        "Settings": settings_text(row["settings"]),
        "Inputs": "\n".join(lines),
    }
    return {heading: text for heading, text in facts.items() if text}


def _shortened(names: Collection[str]) -> dict[str, str]:
    """Each absolute path cut to its last two parts, or to as many as tell it from the others.

    The report is sent around, and its readers need not see the sender's folders.
    """
    paths = {name: PurePosixPath(name).parts[1:] for name in names if name.startswith("/")}
    endings = Counter(parts[start:] for parts in paths.values() for start in range(len(parts)))
    short = {}
    for name, parts in paths.items():
        unique = (parts[-length:] for length in range(2, len(parts)) if endings[parts[-length:]] == 1)
        short[name] = "/".join(["…", *next(unique, parts)])
    return {name: short.get(name, name) for name in names}
