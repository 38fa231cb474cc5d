"""Each feature on synthetic input, as each interface asks for it. `scale` multiplies the usual size."""

import os
from collections.abc import Callable, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

from history_speed import history, write_csv
from http_servers import serving

from perf_assets.benchmarks import flags
from perf_assets.defs.traces.engine import TraceEngineResource
from perf_assets.defs.traces.spark import SparkResource
from perf_assets.engines.download.plan import plan_download
from perf_assets.engines.download.transfer import fetch_all
from perf_assets.history.changes import detect_changes
from perf_assets.history.importers.gather import Request
from perf_assets.history.importers.publish import import_results
from perf_assets.history.state import History
from perf_assets.notebook import Study
from perf_assets.store import Provenance, Store
from perf_assets.suites import find_suite
from perf_assets.traces.synthetic import write_cell
from perf_assets.traces.tables import FIGURE8, FIGURE8_MACHINE_UTILIZATION
from perf_assets_tests.download.servers import proxying, running_minio
from perf_assets_tests.pipelines.kfp_server import kfp_server
from perf_assets_tests.traces.cells import trace

SAMPLES = "SELECT name, quantile_cont(value, 0.99) FROM benchmark_samples GROUP BY ALL"


@dataclass
class Feature:
    size: str
    call: Callable[[Store], object]
    command: Sequence[object]
    job: str | None = None
    config: dict | None = None
    """By asset."""
    drop: tuple[str, Path] | None = None
    """The sensor's folder, and what to put there."""
    query: str | None = None
    then: Sequence[Sequence[object]] = ()
    """Commands that read the result."""
    before: Sequence[object] = ()
    """A command that each data folder gets first, untimed."""


@contextmanager
def figure8(engine_name, folder, scale):
    rows = write_cell(cell := folder / "synthetic", 130 * scale, seed=7, machines_per_shard=65)

    def call(store):
        resource = TraceEngineResource(spark=SparkResource())
        with resource.yield_for_execution(None), resource.started(store.root) as engine:
            for table in (FIGURE8, FIGURE8_MACHINE_UTILIZATION):
                trace(store, cell, table=table, engine=engine)

    with patch.dict(os.environ, PERF_ASSETS_ENGINE=engine_name):
        yield Feature(
            f"{rows:,} rows",
            call,
            ["trace", cell, "--machine-utilization"],
            "trace",
            {"trace_files": {"paths": [str(cell)], "whole_paths": True}},
            ("traces", cell),
            "SELECT event, tier, count(*) FROM instance_events GROUP BY ALL",
            [["report"], ["lineage", "figure8"], ["export", "figure8", "-o", "-"]],
        )


@contextmanager
def study(folder, scale):
    """It has no UI run to time: the sensor would have done the work first."""
    rows = write_cell(cell := folder / "x", 130 * scale, seed=7, machines_per_shard=65)
    yield Feature(
        f"{rows:,} rows",
        lambda store: Study(store.root).update("x"),
        ["study", "x"],
        query="SELECT outcome, median(duration_s) FROM attempts GROUP BY ALL",
        then=[["report"], ["chart", "attempt_outcomes", "--plain", "-o", folder / "outcomes.pdf"]],
        before=["trace", cell],
    )


@contextmanager
def importing(folder, scale):
    table = write_csv(folder / "suite.csv", history(100 * scale, 300), long=True)

    def call(store):
        import_results(store, Provenance("imported_results"), Request([table]))
        with store.connect() as connection:
            detect_changes(History.load(connection))

    yield Feature(
        f"{100 * scale:,} series of 300",
        call,
        ["import", table],
        "import_results",
        {"imported_results": {"paths": [str(table)]}},
        ("results", table),
        "SELECT name, median(value) FROM benchmark_metrics GROUP BY ALL",
        [
            ["report"],
            ["lineage", "benchmark_metrics"],
            ["export", "perf-metrics"],
            ["changes"],
            ["check"],
            ["compare", "1.0", "1.299"],
            ["direction", "m0", "higher"],
        ],
    )


def suite(name, size, options, export="perf-metrics"):
    declared = find_suite(name)
    config = flags.parse(declared.options, options)
    own = {declared.asset: {key: value for key, value in config.items() if key not in declared.options.resources()}}

    def call(store):
        declared.run(declared.parse(options), store, Provenance(declared.asset))

    then = [["report"], ["lineage", "benchmark_samples"], ["export", export]]
    return Feature(size, call, ["bench", name, *options.split()], f"bench_{declared.asset}", own, None, SAMPLES, then)


@contextmanager
def serve(folder, scale):
    options = f"--protocol http --kind latency --requests {300 * scale} --payload-requests {60 * scale}"
    yield suite("serve", f"HTTP latency, {300 * scale:,} requests", options)


@contextmanager
def http(folder, scale):
    with serving() as (url, _):
        yield suite("http", f"{1000 * scale:,} requests in 5 s", f"{url} --rate {200 * scale} --duration-s 5")


@contextmanager
def serve_controller(folder, scale):
    yield suite("serve-controller", f"a target of {scale}", f"--target {scale}")


@contextmanager
def placement_groups(folder, scale):
    yield suite("placement-groups", f"{100 * scale:,} groups", f"--groups {100 * scale} --timeout-s 1200")


@contextmanager
def pipelines(folder, scale):
    yield suite("pipelines", f"{6 * scale} local runs", f"--copies {2 * scale}", "pipelines-csv")


@contextmanager
def kfp_api(folder, scale):
    with kfp_server(validate=False) as stand_in, patch.dict(os.environ, KFP_ENDPOINT=stand_in.url):
        yield suite("kfp-api", f"{5 * scale} runs on a stand-in", f"--runs {5 * scale} --history {30 * scale}")


@contextmanager
def download(folder, scale):
    shard = os.urandom(25_000_000)
    with running_minio(folder) as minio, proxying(minio) as stand_in:
        names = (f"instance_usage-{number:012d}.parquet.gz" for number in range(8 * scale))
        stand_in.put("clusterdata_2019_a", dict.fromkeys(names, shard))

        def call(store):
            plan = plan_download(stand_in.url, "a", store.root / "traces" / "a", ["instance_usage"], [], None)
            assert not any(failure for _, failure in fetch_all(plan.missing(), 8, lambda _: None))

        command = ["download", "a", "--table", "instance_usage", "--endpoint", stand_in.url]
        yield Feature(f"{200 * scale:,} MB from MinIO", call, command)


FEATURES = {
    "figure8": partial(figure8, "local"),
    "spark": partial(figure8, "spark"),
    "study": study,
    "import": importing,
    "http": http,
    "serve": serve,
    "serve-controller": serve_controller,
    "placement-groups": placement_groups,
    "pipelines": pipelines,
    "kfp-api": kfp_api,
    "download": download,
}
