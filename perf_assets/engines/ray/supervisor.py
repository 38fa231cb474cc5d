"""Keeps an embedded cluster private, and removes every trace of it when the owner is done or dead."""

import os
import secrets
import signal
import site
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.request import getproxies_environment

import psutil

from perf_assets.engines.ray import events, ports
from perf_assets.engines.ray.child import read_request
from perf_assets.engines.ray.job import Job
from perf_assets.engines.ray.namespace import private_network


def private_environment(home: Path) -> dict[str, str]:
    # Without this file Ray asks three cloud providers' metadata services where it is, even with usage reports off.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return os.environ | {
        "HOME": str(home),
        "PERF_ASSETS_USER_HOME": str(Path.home()),
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_TMPDIR": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        # With reports off, Ray still reports that they are off.
        "RAY_USAGE_STATS_REPORT_URL": "",
        # Despite its name, this is what keeps Ray from swapping 127.0.0.1 for the machine's outside address.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_SERVE_ENABLE_HA_PROXY": "0",
        "no_proxy": ",".join([ports.LOOPBACK, "localhost", getproxies_environment().get("no", "")]).rstrip(","),
    }


@contextmanager
def contained(command: Sequence[str], job: Job, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a command that starts Ray, in a home of its own. Afterwards its processes and files are gone."""
    # Not TMPDIR: Ray's socket paths must stay under about 100 characters.
    with tempfile.TemporaryDirectory(prefix="perf-ray-", dir="/tmp") as folder:
        code = job.write(Path(folder) / "code")
        environment = private_environment(Path(folder))
        module_folders = filter(None, [code, job.user_code, environment.get("PYTHONPATH")])
        environment["PYTHONPATH"] = os.pathsep.join(map(str, module_folders))
        leader = subprocess.Popen(
            command,
            env=environment,
            cwd=job.user_code or code,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            **options,
        )
        try:
            yield leader
        finally:
            _kill_session(leader.pid)
            leader.wait()


def _kill_session(session: int) -> None:
    """Ray's agents outlive their parents, and its workers leave the process group. None leaves the session."""
    while members := [process for process in psutil.process_iter() if _lives_in(process, session)]:
        for member in members:
            with suppress(psutil.NoSuchProcess):
                for process in (*member.children(recursive=True), member):
                    process.kill()


def _lives_in(process: psutil.Process, session: int) -> bool:
    try:
        return os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE
    except (OSError, psutil.Error):
        return False


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cluster, job, _ = read_request()
    events.step("Starting Ray", cluster.timeout_s)
    isolation = [] if job.user_code else private_network()
    if not isolation and job.uses_serve:
        os.environ["RAY_preload_python_modules"] = ports.HOOK  # noqa: SIM112
    if not isolation and not cluster.allow_open_ports:
        os.environ[ports.LOOPBACK_ONLY] = "1"
    module = [str(cluster.python), "-P", "-m", "perf_assets.engines.ray.embedded"]
    with contained([*isolation, *module], job) as driver:

        def end_with_owner() -> None:
            os.read(sys.stdin.fileno(), 1)
            driver.kill()

        threading.Thread(target=end_with_owner, daemon=True).start()
        driver.wait()


if __name__ == "__main__":
    with events.reporting_failure():
        main()
