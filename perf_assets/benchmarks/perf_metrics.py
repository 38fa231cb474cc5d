"""A run in the JSON format of Ray's release tests."""

from collections.abc import Mapping
from typing import Any

from perf_assets.benchmarks.model import TIME_UNITS
from perf_assets.errors import BadInputError
from perf_assets.store import Store

# Ray's placement-group test repeats these beside the list.
HEADLINES = ("avg_pg_create_time_ms", "avg_pg_remove_time_ms")


def find_run(store: Store, wanted: str | None) -> dict[str, Any]:
    """The run with this id, else the newest run of this suite; without either, the newest of all."""
    found = store.query(
        "FROM benchmark_runs WHERE $wanted IS NULL OR $wanted IN (run_id, suite) "
        "ORDER BY run_id = $wanted DESC, started_at DESC NULLS LAST, run_id DESC LIMIT 1",
        {"wanted": wanted},
    )
    if found:
        return found[0]
    if wanted is None:
        raise BadInputError("There is no run to export yet. Try: perf-assets bench serve")
    raise BadInputError(
        f'There is no run or suite {wanted!r}. To list them: perf-assets sql "SELECT run_id, suite FROM benchmark_runs"'
    )


def perf_metrics(store: Store, run: Mapping[str, Any]) -> dict[str, Any]:
    metrics = store.query("FROM benchmark_metrics WHERE run_id = ? AND isfinite(value)", [run["run_id"]])
    headlines = {metric["name"]: metric["value"] for metric in metrics if metric["name"] in HEADLINES}
    return {"success": int(run["status"] == "succeeded"), **headlines, "perf_metrics": list(map(_entry, metrics))}


def _entry(metric: Mapping[str, Any]) -> dict[str, Any]:
    # The format has no type for a metric without a direction. Ray's scripts give it the type of its unit.
    lower = metric["better"] == "lower" if metric["better"] else metric["unit"] in TIME_UNITS
    entry = {"name": metric["name"], "value": metric["value"], "type": "LATENCY" if lower else "THROUGHPUT"}
    if metric["std"] is not None:
        entry |= {"std": metric["std"], "sample_size": metric["sample_size"]}
    return {f"perf_metric_{key}": value for key, value in entry.items() if value is not None}
