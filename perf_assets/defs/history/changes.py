from collections import Counter
from collections.abc import Iterator
from typing import Any

import dagster as dg

from perf_assets.defs.automation import FOLLOW_INPUTS
from perf_assets.defs.describe import declared, described
from perf_assets.defs.store import StoreResource
from perf_assets.history.policy import read_policy
from perf_assets.history.review import CODE_VERSION, INPUTS, changes_provenance
from perf_assets.history.tables import METRIC_CHANGES
from perf_assets.store.files import locked

GATE = dg.AssetCheckSpec(
    "no_regression",
    asset=METRIC_CHANGES.name,
    description="The gate: what was recorded last is no worse than the default branch before it.",
)


@dg.asset(
    deps=[*INPUTS, "imported_results"],
    group_name="history",
    kinds={"python", "duckdb"},
    metadata=declared(METRIC_CHANGES),
    code_version=CODE_VERSION,
    automation_condition=FOLLOW_INPUTS,
    check_specs=[GATE],
)
def metric_changes(context: dg.AssetExecutionContext, store: StoreResource) -> Iterator[dg.MaterializeResult[None]]:
    """Level shifts in every metric's history, with their size and direction, and whether each regression stands."""
    from perf_assets.history.changes import detect_changes
    from perf_assets.history.gate import judge
    from perf_assets.history.state import History
    from perf_assets.history.summary import first_line, summarise

    data, policy = store.open(), read_policy()
    # Of two runs at once, the one that read less history must not publish or report last.
    with locked(data.layout.lock(METRIC_CHANGES.name)):
        source = changes_provenance(data, policy, context.run.run_id)
        with data.connect() as connection:
            history = History.load(connection, policy=policy)
        rows = detect_changes(history)
        published = store.publish(source, {METRIC_CHANGES: rows})
        gate = judge(history).with_changes(rows)
        check = dg.AssetCheckResult(
            passed=gate.outcome == "passed",
            severity=dg.AssetCheckSeverity.WARN if gate.outcome == "not judged" else dg.AssetCheckSeverity.ERROR,
            description=first_line(gate),
            metadata={"summary": dg.MetadataValue.md(summarise(gate))},
        )
        verdicts = Counter(row["verdict"] for row in rows)
        counts: dict[str, Any] = {f"{each}s": verdicts[each] for each in ("regression", "improvement", "change")}
        counts |= {"standing": sum(row["status"] == "standing" for row in rows), "series": len(history.series)}
        yield described(published, METRIC_CHANGES, checks=[check], **counts)
        _keep_on_show(context.instance, context.run.run_id)


def _keep_on_show(instance: dg.DagsterInstance, run_id: str) -> None:
    """Reports the run's check again if a later run overtook it. The UI would show the gate as "Not evaluated"."""
    latest = instance.get_latest_asset_check_evaluation_record(GATE.key)
    if latest and latest.run_id != run_id:
        for event in instance.all_logs(run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION):
            if (evaluation := event.get_dagster_event().asset_check_evaluation_data).asset_check_key == GATE.key:
                instance.report_runless_asset_event(evaluation)
