from collections import Counter
from collections.abc import Iterator
from typing import Any

import dagster as dg

from perf_assets.benchmarks.tables import BENCHMARK_METRICS, BENCHMARK_RUNS
from perf_assets.defs.describe import declared, described
from perf_assets.defs.store import StoreResource, provenance
from perf_assets.history.freshness import table_versions
from perf_assets.history.tables import ACCEPTED_SHIFTS, METRIC_CHANGES, METRIC_DIRECTIONS
from perf_assets.store.files import locked

GROUP = "history"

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
