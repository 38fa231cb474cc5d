import logging
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from perf_assets.benchmarks.tables import BENCHMARK_METRICS, BENCHMARK_RUNS
from perf_assets.defs.describe import PREVIEW_ROWS, declared, described
from perf_assets.defs.store import StoreResource, provenance
from perf_assets.history.freshness import table_versions
from perf_assets.history.tables import ACCEPTED_SHIFTS, METRIC_CHANGES, METRIC_DIRECTIONS
from perf_assets.store.files import locked
from perf_assets.text import markdown_table

log = logging.getLogger(__name__)

GROUP = "history"
DROP_FOLDER = "results"

DECISIONS = [
    dg.AssetSpec(
        table.name,
        description=f"{table.description} Written by `perf-assets {command}`.",
        group_name=GROUP,
        kinds={"duckdb"},
        metadata=declared(table),
    )
    for table, command in ((ACCEPTED_SHIFTS, "accept"), (METRIC_DIRECTIONS, "direction"))
]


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


@dg.asset(
    deps=[BENCHMARK_RUNS.name, BENCHMARK_METRICS.name, *DECISIONS],
    group_name=GROUP,
    kinds={"python", "duckdb"},
    metadata=declared(METRIC_CHANGES),
    check_specs=[
        dg.AssetCheckSpec(
            "no_regression",
            asset="metric_changes",
            description="The gate: each suite's newest revision is within the noise of its own history.",
        )
    ],
)
def metric_changes(context: dg.AssetExecutionContext, store: StoreResource) -> Iterator[dg.MaterializeResult[None]]:
    """Level shifts in every metric's history, with their size, direction and confidence."""
    from perf_assets.history.changes import detect_changes
    from perf_assets.history.gate import judge
    from perf_assets.history.state import History
    from perf_assets.history.summary import headline, summarise

    data = store.open()
    # Of two runs at once, the one that read less history must not publish last.
    with locked(data.root / "locks" / METRIC_CHANGES.name):
        with data.connect() as connection:
            history, inputs = History.load(connection), table_versions(connection)
        rows = detect_changes(history)
        published = store.publish(provenance(context, inputs=inputs), {METRIC_CHANGES: rows})
    gate = judge(history.with_changes(rows))
    check = dg.AssetCheckResult(
        passed=gate.outcome == "passed",
        severity=dg.AssetCheckSeverity.WARN if gate.outcome == "not judged" else dg.AssetCheckSeverity.ERROR,
        description=headline(gate),
        metadata={"summary": dg.MetadataValue.md(summarise(gate))},
    )
    verdicts = Counter(row["verdict"] for row in rows)
    counts: dict[str, Any] = {f"{verdict}s": verdicts[verdict] for verdict in ("regression", "improvement", "change")}
    yield described(published, METRIC_CHANGES, checks=[check], series=len(history.series), **counts)
