import os
import subprocess
from contextlib import contextmanager

import pytest

from perf_assets.benchmarks.pipelines import calls
from perf_assets.benchmarks.pipelines.selection import select_pipelines
from perf_assets.benchmarks.pipelines.suite import run_pipelines
from perf_assets.benchmarks.pipelines.sweep import Level
from perf_assets.benchmarks.recorder import recording
from perf_assets.engines.kfp import backend
from perf_assets.store import Provenance
from perf_assets_tests.pipelines.kfp_server import kfp_server
from perf_assets_tests.support import COMMAND, unavailable

KFP_TEKTON_PYTHON = os.environ.get("KFP_TEKTON_PYTHON")


@pytest.fixture(autouse=True)
def no_real_cluster(monkeypatch, tmp_path):
    """A developer's own settings must never lead a test to their cluster."""
    for name in [name for name in os.environ if name.startswith(("KFP_", "TEKTON_", "KUBERNETES_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.setattr(backend, "POLL_S", 0.05)
    monkeypatch.setattr(calls, "RETRY_PAUSES_S", (0, 0, 0))


@pytest.fixture
def kfp_tekton_python():
    return KFP_TEKTON_PYTHON or unavailable("KFP_TEKTON_PYTHON does not name a Python with kfp-tekton 1.9.3")


@pytest.fixture
def server():
    with kfp_server() as running:
        yield running


@pytest.fixture
def bench(store):
    """The `pipelines` suite as a notebook would call it."""

    def run(backend, *pipelines, workers=1, timeout_s=120, keep=False, levels=None, scraper=None, **options):
        selection = select_pipelines([str(each) for each in pipelines], **options)
        with recording(store, Provenance("pipelines", ""), "pipelines", None, selection.parameters) as recorder:
            run_pipelines(recorder, backend, selection.pipelines, levels or [Level(workers)], timeout_s, keep, scraper)
        return recorder.run

    return run


@pytest.fixture
def rows(store):
    return lambda sql: [tuple(row.values()) for row in store.query(sql)]


@pytest.fixture
def started():
    """The real command, still running."""

    @contextmanager
    def start(*arguments):
        with subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    return start
