"""Requests made to follow 200 concurrent runs: the `pipelines` suite, beside a get every 0.1 s for each run.

    python benchmarks/pipelines_following.py [kfp] [tekton]

KFP is the tests' stand-in. Tekton is a real kube-apiserver (on PATH, with etcd and kubectl) with Tekton's CRDs and the
tests' reconciler. Requests that create or delete runs are not counted, on either side. The target is a ratio of 20.
"""

import argparse
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1]))

from perf_assets.benchmarks.pipelines.backend import Backend, Completions
from perf_assets.benchmarks.pipelines.selection import select_pipelines
from perf_assets.benchmarks.pipelines.suite import run_pipelines
from perf_assets.benchmarks.pipelines.sweep import Level
from perf_assets.benchmarks.recorder import recording
from perf_assets.catalog import open_store
from perf_assets.engines.http import Http
from perf_assets.engines.kfp.backend import KfpBackend
from perf_assets.engines.kfp.options import KfpOptions
from perf_assets.engines.tekton.backend import TektonBackend
from perf_assets.engines.tekton.client import connect
from perf_assets.store import Provenance
from perf_assets_tests.kubernetes import kubernetes_cluster
from perf_assets_tests.pipelines.kfp_server import kfp_server
from perf_assets_tests.pipelines.reconciler import reconciling
from perf_assets_tests.support import SHARED

RUNS = 200
POLL_S = 0.1
TARGET = 20
PIPELINES = select_pipelines(["no-op"], copies=RUNS).pipelines


def suite_requests(backend: Backend, folder: Path) -> tuple[int, float]:
    """Every GET of a whole benchmark, and the seconds that its runs were waited for, summed."""
    store = open_store(folder)
    with (
        patch.object(Http, "_open", autospec=True, side_effect=Http._open) as sent,
        recording(store, Provenance("pipelines", ""), "pipelines", None, {}) as recorder,
    ):
        run_pipelines(recorder, backend, PIPELINES, [Level(RUNS)])
    [waited] = store.query("SELECT sum(wait_s) AS seconds FROM pipeline_runs")
    return sum(call.args[1] == "GET" for call in sent.call_args_list), waited["seconds"]


def polling_requests(backend: Backend, has_ended: Callable[[str], bool]) -> int:
    [(package, _)] = backend.compile(PIPELINES)
    backend.start("polling", completions := Completions())
    completions.stop()
    backend.stop()

    def follow(number: int) -> int:
        run, requests = backend.submit(package, f"polled-{number}").value, 1
        while not has_ended(run):
            time.sleep(POLL_S)
            requests += 1
        return requests

    with ThreadPoolExecutor(RUNS) as pool:
        return sum(pool.map(follow, range(RUNS)))


def on_kfp(folder: Path, options: argparse.Namespace) -> tuple[int, float, int]:
    with kfp_server(validate=False) as server:
        server.state.run_s = options.seconds
        client = KfpOptions(endpoint=server.url, api="v2beta1").connect()
        ours = suite_requests(KfpBackend(client, "ours"), folder)
        polled = polling_requests(
            KfpBackend(client, "polled"), lambda run: client.get_run(run).value.status != "running"
        )
    return *ours, polled


def on_tekton(folder: Path, options: argparse.Namespace) -> tuple[int, float, int]:
    with kubernetes_cluster(folder) as cluster:
        cluster.install_crds(options.crds)
        with reconciling(cluster, "default", options.seconds, pause_s=0.5) as controller:
            client = connect(str(cluster.kubeconfig), namespace="default")
            ours = suite_requests(TektonBackend(client), folder / "data")
            backend = TektonBackend(client)

            def has_ended(run: str) -> bool:
                return "status" in controller.call("GET", f"pipelineruns/{backend._runs[run].name}")

            return *ours, polling_requests(backend, has_ended)


def main() -> int:
    engines = {"kfp": on_kfp, "tekton": on_tekton}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("engines", nargs="*", default=list(engines))
    parser.add_argument("--seconds", type=float, default=10, help="how long each run lasts")
    parser.add_argument("--crds", type=Path, default=SHARED / "specs" / "tekton", help="a folder of Tekton's CRDs")
    options = parser.parse_args()
    print(f"{RUNS} runs of {options.seconds:g} s. A busy machine cannot keep up ten gets a second, so both are shown.")
    print(f"{'':8}{'suite':>8}{'polling':>10}{'ratio':>8}{'at 10/s':>10}{'ratio':>8}")
    ratios = []
    for name in options.engines:
        with TemporaryDirectory() as folder:
            ours, waited_s, polled = engines[name](Path(folder), options)
        nominal = waited_s / POLL_S
        print(f"{name:8}{ours:8,}{polled:10,}{polled / ours:8.0f}{nominal:10,.0f}{nominal / ours:8.0f}")
        ratios.append(min(polled, nominal) / ours)
    return 0 if min(ratios) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
