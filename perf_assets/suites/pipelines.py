from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from perf_assets.benchmarks.options import Options, absolute, option, resource
from perf_assets.benchmarks.pipelines.options import PipelineOptions, absolute_if_file
from perf_assets.benchmarks.pipelines.tables import TABLES
from perf_assets.benchmarks.pipelines.workloads import Workload
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.benchmarks.suite import Suite
from perf_assets.engines.kfp.options import KfpOptions
from perf_assets.engines.tekton.options import TektonOptions
from perf_assets.errors import BadInputError

if TYPE_CHECKING:
    from perf_assets.benchmarks.pipelines.backend import Backend

WORKLOADS = {"quick": ("no-op", "chain:3", "fan-out:3"), "full": ("no-op", "chain:20", "fan-out:20")}
WORKLOAD_COPIES = {"quick": 2, "full": 10}
_ON_CLUSTER = {"image", "keep_runs"}
_ON_KFP = {*KfpOptions.declared(), "experiment", *_ON_CLUSTER}
OPTIONS_BY_BACKEND = {
    "kfp": _ON_KFP - {"kfp_tekton_python"},
    "kfp-tekton": _ON_KFP,
    "tekton": {*TektonOptions.declared(), *_ON_CLUSTER},
}


@dataclass(frozen=True)
class PipelinesOptions(PipelineOptions):
    pipelines: tuple[str, ...] = option(
        (),
        "Each is no-op, chain:N or fan-out:N; a pipeline's file; or a YAML list of pipeline_scripts. "
        "By default the three workloads.",
        positional=True,
        metavar="PIPELINE",
        from_cli=absolute_if_file,
    )
    backend: Literal["local", "kfp", "tekton", "kfp-tekton"] = option(
        "local", "Where pipelines run. local executes them on this machine, with kfp.local."
    )
    copies: int | None = option(
        None,
        "Runs of each, where a list does not say. By default 1 of a file, 2 of a workload (full: 10).",
        most=100_000,
    )
    workers: int = option(1, "Runs at a time.", most=1000)
    concurrency: tuple[int, ...] = option((), "Sweep over these numbers of runs at a time, as in 1,4,16.", most=1000)
    rate: tuple[float, ...] = option((), "Sweep over these numbers of arrivals a minute, as in 10,30,90.", most=60_000)
    duration_s: float = option(60.0, "Seconds of arrivals at each rate.", most=86400)
    prometheus: dict[str, str] = option(
        {},
        "A server's Prometheus page, to read during the runs: a URL, or a path on the Kubernetes API server.",
        metavar="NAME=ADDRESS",
    )
    scrape_interval_s: float = option(2.0, "Seconds between readings of a Prometheus page.", least=0.1, most=3600)
    root: str | None = option(
        None, "What a list's paths are relative to. By default its folder.", metavar="FOLDER", from_cli=absolute
    )
    experiment: str = option("perf-assets", "The KFP experiment; made if missing.", metavar="NAME")
    keep_runs: bool = option(False, "Leave the runs on the server afterwards.")
    kfp: KfpOptions = resource(KfpOptions)
    tekton: TektonOptions = resource(TektonOptions)

    def __post_init__(self) -> None:
        super().__post_init__()
        loads = [self.named(name) for name in ("workers", "concurrency", "rate") if name in self.given]
        if len(loads) > 1:
            raise BadInputError(f"{loads[0]} and {loads[1]} both set the load. Give one of them.")
        if "duration_s" in self.given and not self.rate:
            raise BadInputError(f"{self.named('duration_s')} needs {self.named('rate')}.")
        for address in self.prometheus.values():
            from perf_assets.engines.metrics_pages import checked_address

            checked_address(address)

    def common_name(self, metric: str) -> str:
        """Without the name of the only level or, outside a sweep, of the only pipeline."""
        if levels := self.concurrency or self.rate:
            return metric.partition("_")[2] if len(levels) == 1 else metric
        if len(self.pipelines) != 1:
            return metric
        workload = Workload.named(self.pipelines[0])
        return metric.removeprefix(f"{workload.name if workload else Path(self.pipelines[0]).stem}_")

    def check_command_line(self) -> None:
        """Refuses other backends' options, or an endpoint alone would measure this machine and pass for the cluster.

        Not in the UI, where suites that run together share a resource.
        """
        usable = OPTIONS_BY_BACKEND.get(self.backend, set())
        if any(address.startswith("/") for address in self.prometheus.values()):
            usable = usable | {"kubeconfig", "context"}
        owners: tuple[Options, ...] = (self, self.kfp, self.tekton)
        for owner in owners:
            for name in sorted(owner.given - usable):
                if takers := [backend for backend, taken in OPTIONS_BY_BACKEND.items() if name in taken]:
                    wanted = f"{self.named('backend')} {' or '.join(takers)}"
                    raise BadInputError(f"{owner.named(name)} is for {wanted}, and this is {self.backend}.")


def _backend(options: PipelinesOptions, local_runs: Path) -> "Backend":
    if options.backend == "local":
        from perf_assets.engines.kfp.local import LocalBackend

        return LocalBackend(local_runs)
    if options.backend == "tekton":
        from perf_assets.engines.tekton.backend import TektonBackend

        return TektonBackend(options.tekton.connect())
    from perf_assets.engines.kfp.backend import KfpBackend

    if options.backend == "kfp":
        return KfpBackend(options.kfp.connect(), options.experiment)
    python = options.kfp.tekton_compiler_python()
    return KfpBackend(options.kfp.connect(("v1", "v1beta1")), options.experiment, python)


def measure(options: PipelinesOptions, recorder: Recorder) -> None:
    from perf_assets.benchmarks.pipelines.prometheus import Scraper
    from perf_assets.benchmarks.pipelines.selection import select_pipelines
    from perf_assets.benchmarks.pipelines.suite import run_pipelines
    from perf_assets.benchmarks.pipelines.sweep import Level
    from perf_assets.engines.metrics_pages import page_readers

    selection = select_pipelines(
        options.pipelines or WORKLOADS[options.profile],
        copies=options.copies,
        workload_copies=WORKLOAD_COPIES[options.profile],
        root=Path(options.root).expanduser() if options.root else None,
        parameters=options.parameters,
        image=options.image,
    )
    levels = [Level.at_concurrency(each) for each in sorted(options.concurrency)]
    levels += [Level.at_rate(each, options.duration_s) for each in sorted(options.rate)]
    # A level is in its metrics' names, so that sweeps over different levels share the series of those in common.
    load = {"duration_s": options.duration_s} if options.rate else {} if levels else {"workers": options.workers}
    recorder.run.parameters = {"pipelines": selection.parameters, **load}
    recorder.inputs |= selection.inputs
    backend = _backend(options, recorder.store.layout.local_runs)
    scraper = Scraper(page_readers(options.prometheus, options.tekton), options.scrape_interval_s)
    levels = levels or [Level(options.workers)]
    run_pipelines(recorder, backend, selection.pipelines, levels, options.run_timeout_s, options.keep_runs, scraper)


def charts(recorder: Recorder) -> dict[str, Any]:
    from perf_assets.benchmarks.pipelines.figures import run_charts

    return run_charts(*map(recorder.frame, TABLES))


suite = Suite(
    "pipelines",
    "Run pipelines here, on KFP or on Tekton, and show how much of their time is the engine's overhead.\n\n"
    "Each PIPELINE is a built-in workload (no-op, chain:N or fan-out:N; by default all three), a pipeline's file, "
    "or a YAML file that lists pipeline_scripts.",
    PipelinesOptions,
    measure,
    key_metrics=("*_overhead", "*_duration", "*_runs_per_minute"),
    charts=charts,
    tables=TABLES,
    group="pipelines",
    kinds=("kubeflow", "kubernetes"),
    cpu="2",
)
