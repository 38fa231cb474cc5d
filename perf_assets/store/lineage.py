"""Where each published row came from."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import perf_assets
from perf_assets.store.tables import Column, Table

LINEAGE = Table(
    "lineage",
    "Where rows came from: one row for each table, write and input. Join it on `publication_id`.",
    (
        Column("table_name", "VARCHAR", "The table that was written."),
        Column("partition", "VARCHAR", "The cell, run or import that the write covers; empty for a whole table."),
        Column("asset", "VARCHAR", "The asset that wrote it."),
        Column("dagster_run_id", "VARCHAR", "The Dagster run; null for a call from Python."),
        Column("code_version", "VARCHAR", "The package version and a hash of its source."),
        Column("asset_version", "VARCHAR", "The asset's own code version, where it has one."),
        Column("settings", "VARCHAR", "The settings in force, as JSON."),
        Column("input", "VARCHAR", "A file, table or system that was read; null if there was none."),
        Column("input_version", "VARCHAR", "The input's content hash or version."),
        Column("published_at", "TIMESTAMPTZ", "When the rows were written."),
    ),
)


@dataclass(frozen=True)
class Provenance:
    """Who publishes, and from what. A publication replaces the earlier one of the same asset and partition."""

    asset: str
    partition: str = ""
    dagster_run_id: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)
    """Each input's name, with its hash or version."""
    code_version: str | None = None
    """Changes when the asset would give other rows. Without it, any change to the package counts as one."""

    def matches(self, lineage: list[dict[str, Any]]) -> bool:
        """Whether these rows of `lineage` tell of the same inputs, settings and code."""
        first, now = lineage[0], self.rows([""])[0]
        code = "asset_version" if self.code_version else "code_version"
        inputs = {row["input"]: row["input_version"] for row in lineage if row["input"] is not None}
        return inputs == dict(self.inputs) and all(first.get(name) == now[name] for name in (code, "settings"))

    def rows(self, table_names: list[str]) -> list[dict[str, Any]]:
        shared = {
            "partition": self.partition,
            "asset": self.asset,
            "dagster_run_id": self.dagster_run_id,
            "code_version": code_version(),
            "asset_version": self.code_version,
            "settings": json.dumps(self.settings, sort_keys=True, default=str),
            "published_at": datetime.now(UTC),
        }
        inputs = [{"input": name, "input_version": version} for name, version in self.inputs.items()]
        return [shared | {"table_name": name} | source for name in table_names for source in inputs or [{}]]


@cache
def code_version() -> str:
    """Hashes the source too, since a checkout changes while its version number stands still."""
    package = Path(perf_assets.__file__).parent
    sources = sorted(path for path in package.rglob("*") if path.suffix in {".py", ".sql"})
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    return f"{perf_assets.__version__}+{digest.hexdigest()[:12]}"
