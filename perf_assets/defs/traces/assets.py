"""A cell's shards, as an asset."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg
from pydantic import Field

from perf_assets.defs.describe import declared, described
from perf_assets.defs.store import StoreResource, provenance
from perf_assets.defs.traces.engine import TraceEngineResource
from perf_assets.errors import BadInputError
from perf_assets.store import Published, Store
from perf_assets.store.files import staged
from perf_assets.text import markdown_table, markdown_text
from perf_assets.traces.cells import read_cell
from perf_assets.traces.files import TraceFile, published_files, remarks
from perf_assets.traces.kinds import PARSER_VERSION
from perf_assets.traces.sources import Sources
from perf_assets.traces.tables import TRACE_FILES

log = logging.getLogger(__name__)

cells = dg.DynamicPartitionsDefinition(name="cell")

EXAMPLE_CELL = "synthetic"
"""The partition of a data folder that has no cell yet. Materialising it generates its shards."""
EXAMPLE_MACHINES = 24
FILES_SHOWN = 50


class TraceFilesConfig(dg.Config):
    paths: list[str] = Field(default=[], description="Files, folders, gs:// or s3:// URLs. By default data/traces.")
    whole_paths: bool = Field(
        default=False, description="Put every file into this cell, whatever cell its name or folder suggests."
    )
    shards: str | None = Field(default=None, description='Only these shards of each table, such as "0-9,15".')
    file_format: str | None = Field(
        default=None,
        pattern="^(parquet|json|csv)$",
        description="parquet, json or csv, where a table comes in several.",
    )
    prune: bool = Field(default=False, description="Drop the rows of shards whose files are missing.")
    wait_for_copies: bool = Field(default=False, description="Leave files that changed in the last seconds for later.")


@dg.asset(
    partitions_def=cells,
    group_name="traces",
    kinds={"duckdb", "parquet"},
    metadata=declared(TRACE_FILES),
    code_version=PARSER_VERSION,
    check_specs=[
        dg.AssetCheckSpec("all_readable", asset="trace_files", description="No cell has a failed file."),
        dg.AssetCheckSpec("all_present", asset="trace_files", description="No file whose rows count is missing."),
    ],
)
def trace_files(
    context: dg.AssetExecutionContext, config: TraceFilesConfig, store: StoreResource, trace_engine: TraceEngineResource
) -> Iterator[dg.MaterializeResult[None]]:
    """The shards of Google's traces in a cell, each parsed once. Drop more into `data/traces/CELL/`."""
    data, cell = store.open(), context.partition_key
    if cell == EXAMPLE_CELL and not config.paths and not data.publication(TRACE_FILES.name, cell):
        _generate_example(data)
    sources = Sources(
        data.root,
        config.paths,
        cell if config.whole_paths else None,
        shards=config.shards,
        file_format=config.file_format,
        prune=config.prune,
    )
    if config.paths and cell not in sources.cells and not config.prune:
        _check_paths(sources, cell, published_files(data, cell)[cell])
    with trace_engine.started(data.root) as engine:
        files = read_cell(data, provenance(context), sources, engine, wait_for_copies=config.wait_for_copies)
    for remark in remarks(files):
        log.warning("%s", remark)
    rows = TRACE_FILES.conform([vars(file) for file in files])
    yield described(
        Published(str(data.publication(TRACE_FILES.name, cell)), {TRACE_FILES: rows}),
        TRACE_FILES,
        checks=_checks(data),
        **shown_remarks(files),
    )


def shown_remarks(files: Sequence[TraceFile]) -> dict[str, Any]:
    """What became of the files that failed, are missing or do not count, for the cell's page."""
    lines = remarks(files)
    if not lines:
        return {}
    more = [f"{len(lines) - FILES_SHOWN:,} more are in the table trace_files."] if len(lines) > FILES_SHOWN else []
    listed = "\n".join(f"- {markdown_text(line)}" for line in lines[:FILES_SHOWN] + more)
    # The UI shows text at once, and Markdown only after a click.
    return {"problem": dg.MetadataValue.text(lines[0])} | (
        {"problems": dg.MetadataValue.md(listed)} if lines[1:] else {}
    )


def _check_paths(sources: Sources, cell: str, known: Sequence[TraceFile]) -> None:
    if not any(map(sources.covers, known)):
        others = f" They are of {', '.join(sorted(sources.cells))}: choose that partition, or set `whole_paths`."
        raise BadInputError(f"`paths` holds no shards of cell {cell}.{others if sources.cells else ''}")


def _generate_example(store: Store) -> None:
    from perf_assets.traces.synthetic import write_cell

    if not (folder := store.layout.traces / EXAMPLE_CELL).exists():
        log.info("Generating a synthetic cell of %s machines in %s.", EXAMPLE_MACHINES, folder)
        with staged(folder) as draft:
            write_cell(draft, EXAMPLE_MACHINES, machines_per_shard=EXAMPLE_MACHINES // 4)


def _checks(store: Store) -> list[dg.AssetCheckResult]:
    """Over all cells: a check has one status, which a run on a sound cell must not turn green."""
    rows = store.query(
        "SELECT cell, path, error, missing AND status = 'read' AS missing FROM trace_files "
        "WHERE error IS NOT NULL OR missing ORDER BY ALL"
    )
    failed = [(row["cell"], row["path"], row["error"]) for row in rows if row["error"]]
    missing = [(row["cell"], row["path"]) for row in rows if row["missing"]]
    failed_table = dg.MetadataValue.md(markdown_table(["cell", "path", "error"], failed[:FILES_SHOWN]))
    missing_table = dg.MetadataValue.md(markdown_table(["cell", "path"], missing[:FILES_SHOWN]))
    return [
        dg.AssetCheckResult(
            check_name="all_readable", passed=not failed, metadata={"failed": len(failed), "files": failed_table}
        ),
        dg.AssetCheckResult(
            check_name="all_present",
            passed=not missing,
            severity=dg.AssetCheckSeverity.WARN,
            metadata={"missing": len(missing), "files": missing_table},
        ),
    ]
