"""The `ui` command, stopped while it starts and while it runs a benchmark."""

import signal
import socket
from contextlib import contextmanager, suppress

import dagster as dg
import pytest

from perf_assets.defs.instance import open_instance
from perf_assets.defs.orphans import CODE_SERVER_TAG, fail_orphaned_runs
from perf_assets_tests.breakage.breaking import CTRL_C, running, stopped
from perf_assets_tests.imports.support import rows
from perf_assets_tests.platform.ui import graphql, has_assets
from perf_assets_tests.support import free_port, wait_for

pytestmark = pytest.mark.slow

LAUNCH = """mutation($config: RunConfigData) { launchRun(executionParams: {runConfigData: $config, selector: {
    repositoryLocationName: "perf_assets.definitions", repositoryName: "__repository__", jobName: "bench_kfp_api"
}}) { __typename } }"""


def is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def benchmarking(server):
    """The UI, with a run launched that does not end by itself. Afterwards its port is free."""
    url, server.state.run_s = f"http://127.0.0.1:{(port := free_port())}", 1e9

    with running("ui", "--port", port) as ui:
        wait_for(lambda: has_assets(url), "the UI", 180)
        graphql(url, LAUNCH, config={"resources": {"kfp": {"config": {"endpoint": server.url}}}})
        yield ui
    # A killed process keeps its sockets until its last thread is gone.
    wait_for(lambda: is_free(port), "the port")


def test_ending_the_ui_lets_its_run_clear_up(store, server):
    with benchmarking(server) as ui:
        wait_for(lambda: server.state.runs, "the benchmark", 180)
        ui.send_signal(signal.SIGTERM)
    assert server.state.is_empty
    assert rows(store, "SELECT status FROM benchmark_runs") == [("cancelled",)]


def test_killing_the_ui_as_it_launches_a_run_does_not_block_the_queue(store, server):
    with open_instance(store) as instance:
        with benchmarking(server) as ui:
            wait_for(lambda: any(CODE_SERVER_TAG in run.tags for run in instance.get_runs()), "the launch", 180)
            assert fail_orphaned_runs(instance) == 0
            ui.kill()
        assert wait_for(lambda: fail_orphaned_runs(instance), "the run's process to be gone") == 1
        assert [run.status for run in instance.get_runs()] == [dg.DagsterRunStatus.FAILURE]


def test_ctrl_c_ends_the_ui_quietly_while_it_starts():
    for _ in stopped(["ui", "--port", port := free_port()], 5, [CTRL_C] * 2):
        wait_for(lambda: is_free(port), "the port")
