"""The real UI, with its daemon, for as long as a block lasts."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil
import requests
from playwright.sync_api import Page

from perf_assets.store import Store
from perf_assets_tests.support import COMMAND, free_port, wait_for


def graphql(url, query, **variables):
    with requests.Session() as session:
        session.trust_env = False
        reply = session.post(f"{url}/graphql", json={"query": query, "variables": variables}, timeout=120).json()
    assert "errors" not in reply, reply
    return reply["data"]


def has_assets(url):
    with suppress(requests.ConnectionError):
        return graphql(url, "{ assetNodes { id } }")["assetNodes"]


@contextmanager
def running_ui(log):
    """Gives its address and its process."""
    url = f"http://127.0.0.1:{(port := free_port())}"

    def is_ready():
        assert server.poll() is None, log.read_text()
        return has_assets(url)

    with log.open("w") as output:
        server = subprocess.Popen(
            [*COMMAND, "ui", "--port", str(port)], stdout=output, stderr=output, start_new_session=True
        )
    try:
        wait_for(is_ready, "the UI", timeout=180)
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


@dataclass
class UI:
    url: str
    server: psutil.Process
    store: Store
    page: Page

    def open(self, path):
        self.page.goto(f"{self.url}/{path}")
        return self.page

    def launch(self, job, config=None, tags=None):
        """As the Launchpad does, with `config` as a dictionary or as YAML. Returns the run's id."""
        selector = {"repositoryLocationName": "perf_assets.definitions", "repositoryName": "__repository__"}
        parameters = {
            "selector": selector | {"jobName": job},
            "runConfigData": config or {},
            "executionMetadata": {"tags": [{"key": key, "value": value} for key, value in (tags or {}).items()]},
        }
        mutation = """mutation($parameters: ExecutionParams!) { launchRun(executionParams: $parameters) {
            ... on LaunchRunSuccess { run { id } } ... on RunConfigValidationInvalid { errors { message } } } }"""
        launched = graphql(self.url, mutation, parameters=parameters)["launchRun"]
        assert "run" in launched, launched
        return launched["run"]["id"]

    def stop_sensors(self, *names):
        query = """{ repositoriesOrError {
            ... on RepositoryConnection { nodes { sensors { name sensorState { id } } } } } }"""
        [repository] = graphql(self.url, query)["repositoriesOrError"]["nodes"]
        ids = {sensor["name"]: sensor["sensorState"]["id"] for sensor in repository["sensors"]}
        for name in names:
            graphql(self.url, "mutation($id: String) { stopSensor(id: $id) { __typename } }", id=ids[name])

    def runs(self):
        """Newest first, each with its `id`, `jobName` and `status`."""
        found = graphql(self.url, "{ runsOrError { ... on Runs { results { id jobName status } } } }")
        return found["runsOrError"]["results"]

    def wait(self, run_id, timeout=300):
        """The status that the run ends with."""

        def ended():
            [status] = (run["status"] for run in self.runs() if run["id"] == run_id)
            return status in ("SUCCESS", "FAILURE", "CANCELED") and status

        return wait_for(ended, "the run", timeout, pause=0.5)
