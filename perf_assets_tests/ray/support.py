import json
import subprocess
from contextlib import contextmanager

from perf_assets_tests.support import COMMAND, wait_for

# Quick cases first, then one that lasts until the run is stopped.
ENDLESS_SERVE = "serve --protocol http --kind latency --kind fixed-rate --requests 2 --payload-requests 1 --rate-s 900"


def only_run(store):
    [run] = store.query("FROM benchmark_runs")
    return run | {name: json.loads(run[name]) for name in ("environment", "parameters", "versions", "skipped")}


def metrics(store):
    return {metric["name"]: metric for metric in store.query("FROM benchmark_metrics")}


@contextmanager
def in_its_fourth_case(store, *options):
    """The command, once it has finished three cases of a run that does not end by itself."""
    with subprocess.Popen([*COMMAND, "bench", *ENDLESS_SERVE.split(), *options]) as owner:
        try:
            wait_for(lambda: owner.poll() is not None or len(metrics(store)) == 12, "three cases", timeout=300)
            assert owner.poll() is None
            yield owner
        finally:
            owner.kill()
