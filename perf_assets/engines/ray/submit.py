"""Runs a suite as a job on an existing cluster, and stops the job when the owner is done or dead."""

import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import requests
from ray.exceptions import AuthenticationError
from ray.job_submission import JobDetails, JobSubmissionClient

from perf_assets.engines.ray import events
from perf_assets.engines.ray.child import read_request
from perf_assets.engines.ray.job import Job
from perf_assets.errors import BadInputError, RunFailedError

POLL_S = 1
OUTAGE_S = 30
CLEAN_UP_S = 45
HUNG_AFTER_S = 5


class Submitter:
    def __init__(self, address: str, token: str | None, timeout_s: float) -> None:
        self.address, self.timeout_s = address.rstrip("/"), timeout_s
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.abandoned = threading.Event()
        self.has_job = False

    def watch_owner(self) -> None:
        os.read(sys.stdin.fileno(), 1)
        self.abandoned.set()
        # Ray's client has no timeouts, so a hung cluster must not hold us for ever.
        time.sleep(HUNG_AFTER_S)
        time.sleep(CLEAN_UP_S if self.has_job else 0)
        os._exit(1)

    def run(self, job: Job) -> None:
        events.step(f"Submitting a job to {self.address}", self.timeout_s)
        client = JobSubmissionClient(self.address, headers=self.headers)
        if job.uses_serve:
            job = replace(job, serve=self._serve_options(client, job.name))
        with tempfile.TemporaryDirectory() as folder:
            runtime_env = {
                "working_dir": str(job.write(Path(folder))),
                "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(CLEAN_UP_S)},
            }
            # With `exec`, Ray waits for the driver to clean up, not merely for its shell to end.
            entrypoint = "exec python -m perf_assets.engines.ray.driver"
            self._follow(client, job.name, entrypoint, runtime_env)

    def _serve_options(self, client: JobSubmissionClient, name: str) -> dict[str, Any]:
        if not (details := self._serve_details()).get("http_options"):
            # In a job of its own, or Serve would hand our code and variables down to the apps deployed later.
            self._follow(client, f"{name}-serve-start", "serve start --http-host 127.0.0.1", {})
            events.emit("notice", text="Serve was not running, so it was started on loopback. It stays running.")
            details = self._serve_details()
        http, grpc = details["http_options"], details.get("grpc_options") or {}
        return {
            "proxies": bool(details.get("proxies")),
            "http_options": {"host": http.get("host"), "port": http["port"], "tls": bool(http.get("ssl_certfile"))},
            "grpc_options": {name: grpc.get(name) for name in ("port", "grpc_servicer_functions")},
        }

    def _serve_details(self) -> dict[str, Any]:
        answer = requests.get(f"{self.address}/api/serve/applications/", headers=self.headers, timeout=self.timeout_s)
        answer.raise_for_status()
        return dict(answer.json())

    def _follow(self, client: JobSubmissionClient, name: str, entrypoint: str, runtime_env: Mapping[str, Any]) -> None:
        """Runs a job to its end, and passes on its output line by line."""
        if self.abandoned.is_set():
            sys.exit(1)
        self.has_job, relayed = True, 0
        client.submit_job(entrypoint=entrypoint, submission_id=name, runtime_env=dict(runtime_env))
        try:
            while not self.abandoned.wait(POLL_S):
                job, output = self._poll(client, name)
                complete = max(relayed, output.rfind("\n") + 1)
                print(output[relayed:complete], end="", flush=True)
                relayed = complete
                if job.status == "SUCCEEDED":
                    return
                if job.status.is_terminal():
                    cause = " ".join(str(job.message).split())[-300:]
                    raise RunFailedError(
                        f"The Ray job {name} ended as {job.status}: {cause} "
                        "(The cluster needs Python 3.11+ and ray[serve].)"
                    )
            sys.exit(1)
        finally:
            if not client.get_job_status(name).is_terminal():
                client.stop_job(name)
                while not client.get_job_status(name).is_terminal():
                    time.sleep(POLL_S / 4)

    def _poll(self, client: JobSubmissionClient, name: str) -> tuple[JobDetails, str]:
        """A moment without a connection, as when a port-forward restarts, must not end an hour's run."""
        give_up_at = time.monotonic() + OUTAGE_S
        while True:
            try:
                return client.get_job_info(name), client.get_job_logs(name)
            except requests.ConnectionError:
                if self.abandoned.wait(POLL_S) or time.monotonic() > give_up_at:
                    raise


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cluster, job, token = read_request()
    submitter = Submitter(str(cluster.address).strip(), token, cluster.timeout_s)
    threading.Thread(target=submitter.watch_owner, daemon=True).start()
    try:
        submitter.run(job)
    except AuthenticationError:
        raise BadInputError(
            f"{submitter.address} wants its token, and got none or another. Put it in RAY_AUTH_TOKEN; "
            "on the head node it is usually in ~/.ray/auth_token."
        ) from None
    except (ConnectionError, requests.ConnectionError):
        raise RunFailedError(
            f"No connection to {submitter.address}. Check that the cluster is up and that this is its dashboard."
        ) from None


if __name__ == "__main__":
    with events.reporting_failure():
        main()
