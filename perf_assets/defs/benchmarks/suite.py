"""Recording a run inside an asset, and describing it to the UI."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, Literal

import dagster as dg
from pydantic import Field

from perf_assets.benchmarks.options import SuiteOptions
from perf_assets.benchmarks.recorder import Recorder, recording
from perf_assets.benchmarks.suite import sample_charts
from perf_assets.benchmarks.tables import BENCHMARK_METRICS
from perf_assets.defs.describe import picture
from perf_assets.defs.orphans import fail_killed_benchmarks
from perf_assets.defs.store import StoreResource, provenance
from perf_assets.defs.tables import report_tables
from perf_assets.text import markdown_table

if TYPE_CHECKING:
    from altair import TopLevelMixin as Chart

MOST_PLOTS = 40
_HELP = {name: declared.meaning for name, declared in SuiteOptions.declared().items()}


class SuiteConfig(dg.Config):
    """The options of every suite, for an asset that is written by hand."""

    profile: Literal["quick", "full"] = Field(default="quick", description=_HELP["profile"])
    revision: str | None = Field(default=None, description=_HELP["revision"])
    branch: str | None = Field(default=None, description=_HELP["branch"])
    environment: str | None = Field(default=None, description=_HELP["environment"])


@contextmanager
def measuring(
    context: dg.AssetExecutionContext,
    store: StoreResource,
    config: SuiteOptions | SuiteConfig,
    parameters: Mapping[str, Any],
    inputs: Mapping[str, str] | None = None,
) -> Iterator[Recorder]:
    """Records the block as one run of the suite that the asset is named for, with nothing running beside it."""
    suite = context.asset_key.to_user_string().replace("_", "-")
    source = provenance(context, inputs=inputs)
    opened, labels = store.open(), (config.revision, parameters, config.branch, config.environment)
    recorder = None
    try:
        with store.alone():
            fail_killed_benchmarks(opened)
            with recording(opened, source, suite, *labels) as recorder:
                yield recorder
    finally:
        if recorder and recorder.published:
            report_tables(context, opened, recorder.published)


def described_run(
    recorder: Recorder,
    *,
    charts: "Iterable[Chart | str | None] | None" = None,
    key_metrics: Sequence[str] = ("*",),
    **metadata: Any,
) -> dg.MaterializeResult[None]:
    """A stored run's charts, facts and metrics. Each key metric is also a number, which the UI plots."""
    assert recorder.published
    run, metrics = recorder.run, recorder.published.tables[BENCHMARK_METRICS].to_pylist()
    rows = [
        [row["name"], _figure(row["value"]), row["unit"], row["better"], _figure(row["std"]), row["sample_size"]]
        for row in metrics
    ]
    key = [row for row in metrics if any(fnmatchcase(row["name"], pattern) for pattern in key_metrics)]
    charts = sample_charts(recorder).values() if charts is None else charts
    pictures = [str(picture(chart).md_str) for chart in charts if chart is not None]
    facts: dict[str, Any] = {
        "chart": dg.MetadataValue.md("\n\n".join(pictures) or "This run has no chart."),
        "status": f"{run.status}: {run.error}" if run.error else run.status,
        "run_id": run.run_id,
        "revision": run.revision,
        "metrics": dg.MetadataValue.md(markdown_table(["metric", "value", "unit", "better", "std", "samples"], rows)),
        "failed_calls": sum(len(measurement.errors) for measurement in run.measurements),
        "skipped": dg.MetadataValue.json(run.skipped),
        "environment": dg.MetadataValue.json(run.environment),
        "load_average": run.load_average,
        "client_cpu_s": run.client_cpu_s,
    }
    plotted = {row["name"]: row["value"] for row in key[:MOST_PLOTS] if row["name"] not in facts}
    return dg.MaterializeResult(
        metadata=facts | plotted | metadata, data_version=dg.DataVersion(recorder.published.data_version)
    )


def _figure(value: float | None) -> str | None:
    return None if value is None else f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.4g}"
