"""The real UI, with its daemon, for as long as a block lasts."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import psutil
import requests

from perf_assets_tests.support import COMMAND, free_port, wait_for


def graphql(url, query, **variables):
    with requests.Session() as session:
        session.trust_env = False
        reply = session.post(f"{url}/graphql", json={"query": query, "variables": variables}, timeout=120).json()
    assert "errors" not in reply, reply
    return reply["data"]


@contextmanager
def running_ui(log):
    """Gives its address and its process."""
    url = f"http://127.0.0.1:{(port := free_port())}"

    def has_assets():
        assert server.poll() is None, log.read_text()
        with suppress(requests.ConnectionError):
            return graphql(url, "{ assetNodes { id } }")["assetNodes"]

    with log.open("w") as output:
        server = subprocess.Popen(
            [*COMMAND, "ui", "--port", str(port)], stdout=output, stderr=output, start_new_session=True
        )
    try:
        wait_for(has_assets, "the UI", timeout=180)
        yield url, psutil.Process(server.pid)
    finally:
        children = psutil.Process(server.pid).children(recursive=True) if server.poll() is None else []
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(server.pid, signal.SIGINT)
            server.wait(30)
        for child in psutil.wait_procs(children, timeout=10)[1]:
            child.kill()
        server.kill()
        server.wait()
