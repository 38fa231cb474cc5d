import logging
import os
from collections.abc import Iterator
from pathlib import Path

import dagster as dg
from pydantic import Field

from perf_assets.defs.describe import PREVIEW_ROWS
from perf_assets.defs.store import StoreResource, provenance
from perf_assets.text import markdown_table

log = logging.getLogger(__name__)

GROUP = "history"
DROP_FOLDER = "results"


class ImportConfig(dg.Config):
    paths: list[str] = Field(default=[], description="Files or folders. By default `results` in the data folder.")
    suite: str | None = Field(default=None, description="The suite. By default from each file, or its path.")
    revision: str | None = Field(default=None, description="What was tested. By default from each file, or its path.")
    settled_only: bool = Field(default=False, description="Leave out files that may still be being copied.")


@dg.asset(
    group_name=GROUP,
    kinds={"json", "csv"},
    check_specs=[dg.AssetCheckSpec("files_readable", asset="imported_results", description="No file was set aside.")],
)
def imported_results(
    context: dg.AssetExecutionContext, config: ImportConfig, store: StoreResource
) -> Iterator[dg.MaterializeResult[None]]:
    """Results made elsewhere: Ray, pytest-benchmark, Google Benchmark, hyperfine, Tekton and CSV. Each counts once."""
    from perf_assets.history.importers.gather import Request
    from perf_assets.history.importers.publish import import_results

    folder = store.open()
    if not (paths := [Path(os.path.abspath(Path(path).expanduser())) for path in config.paths]):  # noqa: PTH100
        paths = [folder.root / DROP_FOLDER]
        paths[0].mkdir(parents=True, exist_ok=True)
    source = provenance(context, settings={"suite": config.suite, "revision": config.revision})
    imported = import_results(folder, source, Request(paths, config.suite, config.revision, config.settled_only))
    for problem in imported.problems:
        log.warning("%s", problem)
    log.info("%s", imported.summary)
    runs = [result.run for result in (*imported.added, *imported.replaced)]
    preview = ([run.run_id, run.suite, run.revision, run.status, run.source] for run in runs[:PREVIEW_ROWS])
    yield dg.MaterializeResult(
        metadata={
            "summary": imported.summary,
            "dagster/row_count": len(runs),
            "runs_found": len(runs) + imported.unchanged,
            "bad_files": len(imported.problems),
            "preview": dg.MetadataValue.md(
                markdown_table(["run_id", "suite", "revision", "status", "source"], preview)
            ),
        },
        check_results=[
            dg.AssetCheckResult(
                passed=not imported.problems, metadata={"problems": dg.MetadataValue.json(imported.problems)}
            )
        ],
    )
