from pathlib import Path
from typing import TYPE_CHECKING, Literal

import dagster as dg
from pydantic import Field

from perf_assets.defs.benchmarks.suite import described_run, measuring
from perf_assets.defs.pipelines.config import GROUP, PipelineSuiteConfig
from perf_assets.defs.pipelines.resources import KfpResource, TektonResource
from perf_assets.defs.store import StoreResource

if TYPE_CHECKING:
    from perf_assets.benchmarks.pipelines.backend import Backend

WORKLOADS = {"quick": ["no-op", "chain:3", "fan-out:3"], "full": ["no-op", "chain:20", "fan-out:20"]}
WORKLOAD_COPIES = {"quick": 2, "full": 10}


class PipelinesConfig(PipelineSuiteConfig):
    backend: Literal["local", "kfp", "tekton", "kfp-tekton"] = Field(
        default="local", description="Where pipelines run. local executes them on this machine, with kfp.local."
    )
    pipelines: list[str] = Field(
        default=[],
        description="Each is no-op, chain:N or fan-out:N; a pipeline's file; or a YAML list of pipeline_scripts. "
        "By default the three workloads.",
    )
    root: str | None = Field(default=None, description="What a list's paths are relative to. By default its folder.")
    copies: int | None = Field(
        default=None, ge=1, le=100_000, description="Runs of each. By default 1 of a file, 2 of a workload (full, 10)."
    )
    workers: int = Field(default=1, ge=1, le=1000, description="How many runs go on at a time.")
    experiment: str = Field(default="perf-assets", min_length=1, description="The KFP experiment; made if missing.")
    keep_runs: bool = Field(default=False, description="Leave the runs on the server afterwards.")


def _backend(config: PipelinesConfig, data: Path, kfp: KfpResource, tekton: TektonResource) -> "Backend":
    if config.backend == "local":
        from perf_assets.engines.kfp.local import LocalBackend

        return LocalBackend(data / "local-runs")
    if config.backend == "tekton":
        from perf_assets.engines.tekton.backend import TektonBackend

        return TektonBackend(tekton.connect())
    from perf_assets.engines.kfp.backend import KfpBackend

    if config.backend == "kfp":
        return KfpBackend(kfp.connect(), config.experiment)
    python = kfp.tekton_compiler_python()
    return KfpBackend(kfp.connect(("v1", "v1beta1")), config.experiment, python)


@dg.asset(group_name=GROUP, kinds={"kubeflow", "kubernetes"})
def pipelines(
    context: dg.AssetExecutionContext,
    config: PipelinesConfig,
    store: StoreResource,
    kfp: KfpResource,
    tekton: TektonResource,
) -> dg.MaterializeResult[None]:
    """Runs pipelines here, on KFP or on Tekton, and times compiling, submitting, each task and the gaps between."""
    from perf_assets.benchmarks.pipelines.pictures import save_charts
    from perf_assets.benchmarks.pipelines.plan import make_plan
    from perf_assets.benchmarks.pipelines.suite import run_pipelines

    plan = make_plan(
        config.pipelines or WORKLOADS[config.profile],
        copies=config.copies,
        workload_copies=WORKLOAD_COPIES[config.profile],
        root=Path(config.root).expanduser() if config.root else None,
        parameters=config.parameters,
        image=config.image,
    )
    data = store.open().root
    backend = _backend(config, data, kfp, tekton)
    parameters = {"pipelines": plan.parameters, "workers": config.workers}
    with measuring(context, store, config, parameters, plan.inputs) as recorder:
        run_pipelines(recorder, backend, plan.pipelines, data, config.workers, config.run_timeout_s, config.keep_runs)
        # Inside the block, which raises if a pipeline failed: that is when charts are wanted most.
        chart = save_charts(store.open(), recorder.run.run_id)
    return described_run(recorder, chart=chart)
