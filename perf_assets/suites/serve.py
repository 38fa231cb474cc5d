"""Ray Serve's latency, throughput and streaming: on built-in apps, or on the user's own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from perf_assets.benchmarks.http.tables import TABLES
from perf_assets.benchmarks.ray.serve_options import ServeOptions
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.benchmarks.suite import Suite, sample_charts
from perf_assets.engines.ray.job import Job
from perf_assets.engines.ray.session import run_job
from perf_assets.errors import BadInputError


def measure(options: ServeOptions, recorder: Recorder) -> None:
    if options.app:
        _measure_app(options, recorder)
    else:
        job = Job("perf_assets.suites.drivers.serve", options, uses_serve=True)
        run_job(options.ray, job, recorder, options.expected_s)


def _measure_app(options: ServeOptions, recorder: Recorder) -> None:
    from perf_assets.benchmarks.http.mix import read_mix
    from perf_assets.benchmarks.http.progress import progress_line
    from perf_assets.benchmarks.http.record import describe_load, record

    folder = Path(options.app_dir or ".").expanduser().absolute()
    if not folder.is_dir():
        raise BadInputError(f"{options.named('app_dir')} is {folder}, which is no folder.")
    # Nothing is uploaded unasked.
    user_code = folder if options.app_dir or not options.ray.address else None
    mix = read_mix(options)
    app = {"app": options.app, "app_args": options.app_args, "overrides": options.override_values()}
    describe_load(recorder, options, mix, path=options.url(""), **app)
    job = Job("perf_assets.suites.drivers.app", (options, mix), uses_serve=True, user_code=user_code)
    with progress_line() as progress:

        def on_event(event: dict[str, Any]) -> None:
            if event["event"] == "progress":
                progress(event["line"])
            else:
                record(recorder, event["result"])
                recorder.save()

        run_job(options.ray, job, recorder, on_event=on_event)


def charts(recorder: Recorder) -> Mapping[str, Any]:
    from perf_assets.benchmarks.http.charts import load_charts

    return load_charts(recorder) if "app" in recorder.run.parameters else sample_charts(recorder)


suite = Suite(
    "serve",
    "Ray Serve's latency, throughput and streaming over HTTP, gRPC and handles.\n\n"
    "With --app it deploys your own app instead, and loads it with the options of `bench http`.",
    ServeOptions,
    measure,
    key_metrics=("*_rps", "*_tps", "p??_latency", "http_p??_latency", "grpc_p??_latency", "handle_p??_latency"),
    charts=charts,
    tables=TABLES,
    group="ray",
    kinds=("ray",),
    cpu="2",
    memory="4Gi",
)
