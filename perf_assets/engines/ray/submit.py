"""Runs a job on an existing cluster, and stops the job when the owner is done or dead."""

import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from perf_assets.engines.ray import events
from perf_assets.engines.ray.child import JOB_LEFT_RUNNING, read_request
from perf_assets.engines.ray.dashboard import Dashboard
from perf_assets.engines.ray.job import Job
from perf_assets.errors import BadInputError, PerfAssetsError, RunFailedError

POLL_S = 1
CLEAN_UP_S = 45
ENDED = ("SUCCEEDED", "FAILED", "STOPPED")
# With `exec`, Ray waits for the driver to clean up, not merely for its shell to end.
ENTRYPOINT = "exec python -m perf_assets.engines.ray.driver"


def serve_options(dashboard: Dashboard) -> dict[str, Any]:
    """The options of the running Serve. The dashboard leaves out those that have their default."""
    details = dashboard.serve_details()
    if not details.get("controller_info"):
        raise BadInputError(
            "Serve is not running on this cluster, and the host that it starts with would hold for everyone's later "
            f"apps. Start it as you want it, such as: ray job submit --address {dashboard.address} -- serve start "
            "--http-host 0.0.0.0"
        )
    proxies = list((details.get("proxies") or {}).values())
    if proxies and dashboard.actor_class(proxies[0]["actor_id"]) == "HAProxyManager":
        events.emit("environment", facts={"proxy": "haproxy"})
    http, grpc = details.get("http_options") or {}, details.get("grpc_options") or {}
    return {
        "proxies": bool(proxies),
        "tls": bool(http.get("ssl_certfile")),
        "http_options": {name: http[name] for name in http.keys() & {"host", "port"}},
        "grpc_options": {name: grpc[name] for name in grpc.keys() & {"port", "grpc_servicer_functions"}},
    }


def upload(dashboard: Dashboard, job: Job) -> str:
    with tempfile.TemporaryDirectory() as folder:
        code = Path(folder) / "code"
        job.copy_user_code(code)
        archive = shutil.make_archive(str(code), "zip", job.write(code))
        return dashboard.upload(Path(archive).read_bytes())


def follow(dashboard: Dashboard, name: str, signals: list[int]) -> None:
    """Passes on the job's output line by line, until it ends or a signal has come."""
    relayed = 0
    while not signals:
        time.sleep(POLL_S)
        if (job := dashboard.job(name)) is None:
            raise RunFailedError(f"The cluster no longer knows the job {name}. Was its head node restarted?")
        output = dashboard.logs(name)
        complete = max(relayed, output.rfind("\n") + 1)
        print(output[relayed:complete], end="", flush=True)
        relayed = complete
        if job["status"] == "SUCCEEDED":
            return
        if job["status"] in ENDED:
            cause = " ".join(str(job["message"]).split())[-300:]
            raise RunFailedError(
                f"The Ray job {name} ended as {job['status']}: {cause} (The cluster needs Python 3.11+ and ray[serve].)"
            )


def stop(dashboard: Dashboard, name: str) -> None:
    def is_running() -> bool:
        job = dashboard.job(name)
        return job is not None and job["status"] not in ENDED

    try:
        if is_running():
            dashboard.stop(name)
            while is_running():
                time.sleep(POLL_S / 4)
    except PerfAssetsError:
        sys.exit(JOB_LEFT_RUNNING)


def interrupt_with_owner() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cluster, job, token = read_request()
    threading.Thread(target=interrupt_with_owner, daemon=True).start()
    dashboard = Dashboard(str(cluster.address), token)
    with events.reporting_failure():
        events.step(f"Submitting a job to {dashboard.address}", cluster.timeout_s)
        dashboard.connect()
        if job.uses_serve:
            job = replace(job, serve=serve_options(dashboard))
        runtime_env: dict[str, Any] = {
            "working_dir": upload(dashboard, job),
            "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(CLEAN_UP_S)},
        }
        if job.user_code:
            # It may be large, and only the nodes that get a replica need it.
            runtime_env["config"] = {"eager_install": False}
    # From here on no call is interrupted: a job that is submitted unnoticed would never be stopped.
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    try:
        with events.reporting_failure():
            dashboard.submit(job.name, ENTRYPOINT, runtime_env)
            follow(dashboard, job.name, signals)
    finally:
        stop(dashboard, job.name)


if __name__ == "__main__":
    main()
