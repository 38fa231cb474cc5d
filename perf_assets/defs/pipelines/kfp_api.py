import logging
from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field, field_validator

from perf_assets.benchmarks.tables import BENCHMARK_SAMPLES
from perf_assets.defs.benchmarks.suite import described_run, measuring
from perf_assets.defs.pipelines.config import GROUP, PipelineSuiteConfig
from perf_assets.defs.pipelines.resources import KFP_NOT_CONFIGURED, KfpResource
from perf_assets.defs.store import StoreResource
from perf_assets.store.files import write_atomically

log = logging.getLogger(__name__)

PROFILES: dict[str, dict[str, Any]] = {
    "quick": {"runs": 5, "warmup": 1, "concurrency": [1, 4], "history": [10, 30]},
    "full": {"runs": 50, "warmup": 5, "concurrency": [1, 4, 16], "history": [100, 300, 1000]},
}
MOST_CONCURRENCY = 1000


class KfpApiConfig(PipelineSuiteConfig):
    pipeline: str = Field(default="no-op", description="A pipeline's file or URL, or no-op, chain:N or fan-out:N.")
    runs: int | None = Field(default=None, ge=1, description="Runs at each concurrency. By default 5; full, 50.")
    warmup: int | None = Field(default=None, ge=0, description="Runs first, not recorded. By default 1; full, 5.")
    concurrency: list[int] | None = Field(
        default=None, min_length=1, description="Numbers of calls at a time. By default 1 and 4; full, also 16."
    )
    history: list[int] | None = Field(
        default=None, description="Numbers of runs at which to time listing. By default 10, 30; full, 100, 300, 1000."
    )

    @field_validator("concurrency")
    @classmethod
    def _is_possible(cls, levels: list[int] | None) -> list[int] | None:
        if not all(1 <= level <= MOST_CONCURRENCY for level in levels or ()):
            raise ValueError(f"each must be from 1 to {MOST_CONCURRENCY}")
        return levels

    def sizes(self) -> dict[str, Any]:
        given = {name: value for name in PROFILES[self.profile] if (value := getattr(self, name)) is not None}
        sizes = PROFILES[self.profile] | given
        return sizes | {name: sorted({size for size in sizes[name] if size > 0}) for name in ("concurrency", "history")}


@dg.asset(group_name=GROUP, kinds={"kubeflow"}, output_required=False)
def kfp_api(
    context: dg.AssetExecutionContext, config: KfpApiConfig, store: StoreResource, kfp: KfpResource
) -> Iterator[dg.MaterializeResult[None]]:
    """How fast a KFP server creates, gets, lists and deletes runs. Skipped unless a server is configured."""
    if not kfp.is_configured:
        log.warning("Skipped. %s", KFP_NOT_CONFIGURED)
        # "Materialize all" over several cells is a backfill, which Dagster fails if an asset yields nothing.
        if "dagster/backfill" in context.run.tags:
            yield dg.MaterializeResult(metadata={"skipped": KFP_NOT_CONFIGURED, "dagster/row_count": 0})
        return
    from perf_assets.benchmarks.kfp_api.charts import api_charts
    from perf_assets.benchmarks.kfp_api.suite import Load, run_kfp_api
    from perf_assets.charts import to_svg
    from perf_assets.engines.kfp.api_server import ApiServer

    data = store.open().root
    server = ApiServer(kfp.connect(), config.pipeline, config.parameters, config.image)
    parameters = config.sizes() | {"pipeline": server.pipeline, "parameters": config.parameters, "image": config.image}
    with measuring(context, store, config, parameters, server.inputs) as recorder:
        run_kfp_api(recorder, server, Load(**config.sizes(), run_timeout_s=config.run_timeout_s), data)
        # Inside the block, which raises if no run succeeded: the latencies are still worth seeing.
        chart = api_charts(recorder.published.tables[BENCHMARK_SAMPLES].to_pandas())
        write_atomically(file := data / "charts" / "kfp-api" / f"{recorder.run.run_id}.svg", to_svg(chart))
        log.info("The charts are in %s", file)
    yield described_run(recorder, chart=chart)
