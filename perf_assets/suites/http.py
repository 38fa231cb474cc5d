"""A user's own HTTP service."""

from dataclasses import dataclass
from typing import Any

from perf_assets.benchmarks.http.options import LoadOptions
from perf_assets.benchmarks.http.request import parse_url
from perf_assets.benchmarks.http.tables import TABLES
from perf_assets.benchmarks.machine import this_machine
from perf_assets.benchmarks.options import SuiteOptions, option
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.benchmarks.suite import Suite
from perf_assets.engines.hosts import is_loopback
from perf_assets.errors import BadInputError, NotConfiguredError


@dataclass(frozen=True)
class HttpOptions(LoadOptions, SuiteOptions):
    url: str | None = option(None, "The service's address. Nothing else is loaded.", positional=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.url is None:
            raise NotConfiguredError(f"Give the service's {self.named('url')}, such as http://127.0.0.1:8000/.")
        try:
            parse_url(self.url)
        except ValueError as error:
            raise BadInputError(f"The {self.named('url')} cannot be used. {error}") from None


def measure(options: HttpOptions, recorder: Recorder) -> None:
    from perf_assets.benchmarks.http.measure import measure_url
    from perf_assets.benchmarks.http.mix import read_mix
    from perf_assets.benchmarks.http.progress import progress_line
    from perf_assets.benchmarks.http.record import describe_load, record
    from perf_assets.benchmarks.http.result import Result

    def checkpoint(so_far: Result) -> None:
        record(recorder, so_far)
        recorder.save()

    url, mix = parse_url(options.url or ""), read_mix(options)
    address = url._replace(path=url.path or "/", fragment="").geturl()
    describe_load(recorder, options, mix, url=address)
    # The hardware behind any other address is not known.
    recorder.run.environment = this_machine() if is_loopback(url.hostname or "") else {}
    with progress_line() as progress:
        record(recorder, measure_url(address, options, mix, progress, checkpoint))


def charts(recorder: Recorder) -> dict[str, Any]:
    from perf_assets.benchmarks.http.charts import load_charts

    return load_charts(recorder)


suite = Suite(
    "http",
    "Your own HTTP service's latency and throughput under a steady load, or its capacity.",
    HttpOptions,
    measure,
    key_metrics=("p??_latency", "first_byte_*", "*_rps", "error_percent"),
    charts=charts,
    tables=TABLES,
    group="services",
    cpu="2",
)
