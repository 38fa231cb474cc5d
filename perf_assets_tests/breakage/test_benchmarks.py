"""Benchmarks that are broken. The Tekton backend's test is beside its cluster."""

import threading

import pytest

from perf_assets_tests.breakage.breaking import CTRL_C, break_benchmark, running, send, stopped
from perf_assets_tests.imports.support import rows

pytestmark = pytest.mark.slow

KFP_API = "bench kfp-api --runs 2 --warmup 0 --concurrency 2 --history 0"


@pytest.mark.parametrize("command", [KFP_API, "bench pipelines no-op --backend kfp --copies 2 --workers 2"])
def test_a_broken_benchmark_leaves_nothing_on_kfp(store, server, command):
    break_benchmark(store, [*command.split(), "--endpoint", server.url], 4, lambda: server.state.is_empty)


def test_a_broken_local_benchmark_leaves_no_files(store, data):
    break_benchmark(
        store, ["bench", "pipelines", "no-op", "--copies", "1"], 4, lambda: not any(data.glob("local-runs/*"))
    )


def test_ray_leaves_no_process_when_it_is_stopped_while_it_starts(store):
    for _ in stopped(["bench", "placement-groups", "--nodes", "1", "--rounds", "1000"], 7):
        assert rows(store, "FROM benchmark_runs WHERE status = 'succeeded'") == []


@pytest.mark.parametrize(("method", "path"), [("POST", "/pipelines/upload"), ("DELETE", "/pipelines/")])
def test_ctrl_c_during_a_slow_upload_or_during_clean_up_leaves_nothing(server, method, path):
    asked, answering = threading.Event(), threading.Event()

    def dawdle(request):
        if request.method == method and request.path.startswith(path) and not asked.is_set():
            asked.set()
            threading.Event().wait(1)
            answering.set()

    server.fault = dawdle
    with running(*KFP_API.split(), "--endpoint", server.url) as command:
        assert asked.wait(120)
        send(command, CTRL_C)
    assert answering.wait(120)
    assert server.state.is_empty
