"""What every suite's asset has in common."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import dagster as dg
from pydantic import Field

from perf_assets.benchmarks.recorder import Recorder, recording
from perf_assets.benchmarks.tables import BENCHMARK_METRICS, BENCHMARK_SAMPLES
from perf_assets.defs.describe import described
from perf_assets.defs.store import StoreResource, provenance

if TYPE_CHECKING:
    from altair import TopLevelMixin as Chart


class SuiteConfig(dg.Config):
    profile: Literal["quick", "full"] = Field(default="quick", description="quick fits two cores; full is full size.")
    revision: str | None = Field(default=None, description="A label for what is tested. By default its version.")


@contextmanager
def measuring(
    context: dg.AssetExecutionContext,
    store: StoreResource,
    config: SuiteConfig,
    parameters: Mapping[str, Any],
    inputs: Mapping[str, str] | None = None,
) -> Iterator[Recorder]:
    """Records the block as one run of the suite that the asset is named for, with nothing running beside it."""
    suite = context.asset_key.to_user_string().replace("_", "-")
    source = provenance(context, inputs=inputs)
    with store.alone(), recording(store.open(), source, suite, config.revision, parameters) as recorder:
        # Searching all that was imported for garbage takes some 0.2 s, which could fall inside a timed call.
        gc.freeze()
        yield recorder


def described_run(
    recorder: Recorder,
    *,
    chart: "Chart | None" = None,
    checks: Sequence[dg.AssetCheckResult] = (),
    **metadata: Any,
) -> dg.MaterializeResult[None]:
    """The materialisation of a finished run: its id, its metrics, and `chart` or else one that suits its units."""
    from perf_assets.benchmarks.charts import run_chart

    run = recorder.run
    facts = {
        "run_id": run.run_id,
        "revision": run.revision,
        "failed_calls": sum(len(measurement.errors) for measurement in run.measurements),
        "environment": dg.MetadataValue.json(run.environment),
        "load_average": run.load_average,
        "client_cpu_s": run.client_cpu_s,
    }
    if run.skipped:
        facts["skipped"] = dg.MetadataValue.json(run.skipped)
    if chart is None:
        chart = run_chart(recorder.published.tables[BENCHMARK_SAMPLES].to_pandas())
    return described(recorder.published, BENCHMARK_METRICS, chart=chart, checks=checks, **facts | metadata)
