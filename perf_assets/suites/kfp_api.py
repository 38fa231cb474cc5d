import os
from dataclasses import dataclass
from typing import Any

from perf_assets.benchmarks.options import option, resource
from perf_assets.benchmarks.pipelines.options import PipelineOptions, absolute_if_file
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.benchmarks.suite import Suite
from perf_assets.benchmarks.tables import BENCHMARK_SAMPLES
from perf_assets.engines.kfp.options import KfpOptions


def _without_secret(pipeline: str) -> Any:
    """A signed URL is a secret, and a run keeps its config."""
    if "://" in pipeline and ("?" in pipeline or "@" in pipeline):
        os.environ["KFP_PIPELINE_URL"] = pipeline
        return {"env": "KFP_PIPELINE_URL"}
    return absolute_if_file(pipeline)


@dataclass(frozen=True)
class KfpApiOptions(PipelineOptions):
    pipeline: str = option(
        "no-op", "A pipeline's file or URL, or no-op, chain:N or fan-out:N.", positional=True, from_cli=_without_secret
    )
    runs: int = option(5, "Runs at each concurrency.", full=50)
    warmup: int = option(1, "Runs first, which are not recorded.", full=5, least=0)
    concurrency: tuple[int, ...] = option((1, 4), "Numbers of calls at a time.", full=(1, 4, 16), most=1000)
    history: tuple[int, ...] = option(
        (10, 30), "Numbers of runs at which to time listing; 0 for none.", full=(100, 300, 1000), least=0
    )
    kfp: KfpOptions = resource(KfpOptions)


def measure(options: KfpApiOptions, recorder: Recorder) -> None:
    client = options.kfp.connect()
    from perf_assets.benchmarks.kfp_api.suite import Load, run_kfp_api
    from perf_assets.engines.kfp.api_server import ApiServer

    server = ApiServer(client, options.pipeline, options.parameters, options.image)
    concurrency, history = sorted(options.concurrency), sorted(filter(None, options.history))
    recorder.run.parameters |= {"pipeline": server.pipeline, "concurrency": concurrency, "history": history}
    recorder.inputs |= server.inputs
    run_kfp_api(recorder, server, Load(options.runs, options.warmup, concurrency, history, options.run_timeout_s))


def charts(recorder: Recorder) -> dict[str, Any]:
    from perf_assets.benchmarks.kfp_api.charts import api_charts

    return {"latency": api_charts(recorder.frame(BENCHMARK_SAMPLES))}


suite = Suite(
    "kfp-api",
    "Time a Kubeflow Pipelines server's API.\n\n"
    "Uploads PIPELINE, then creates, gets, lists and deletes runs of it, and removes all that it made. "
    "PIPELINE is a file, a URL, or a built-in workload: no-op (the default), chain:N or fan-out:N.",
    KfpApiOptions,
    measure,
    key_metrics=("*_p50_latency", "run_duration"),
    charts=charts,
    group="pipelines",
    kinds=("kubeflow",),
)
