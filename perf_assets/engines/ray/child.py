"""The child process that runs a job, and the deadlines that it is held to."""

import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import IO, Any

from perf_assets.benchmarks.ray.cluster import RayCluster
from perf_assets.engines.ray import events
from perf_assets.engines.ray.job import PACKAGE, Job
from perf_assets.errors import RunFailedError
from perf_assets.settings import variable

log = logging.getLogger(__name__)

# Variables with which Ray would turn to another cluster than the one it is given.
FOREIGN = ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "RAY_AUTH_", "RAY_JOB_", "RAY_REDIS_", "RAY_SERVE_DEFAULT_HTTP_")
ENDING_S = 90
JOB_LEFT_RUNNING = 4
"""The exit status of a child that could not stop its job."""


def events_of(cluster: RayCluster, job: Job) -> Generator[dict[str, Any], None, None]:
    """The events of a child process. Closing its input, as our death also does, tells it to clean up and end."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
    child = subprocess.Popen(
        [sys.executable, "-m", f"perf_assets.engines.ray.{'submit' if cluster.address else 'supervisor'}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        cwd=PACKAGE.parent,
        env=environment,
        start_new_session=True,
    )
    assert child.stdin
    assert child.stdout
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_pump, args=(child.stdout, lines), daemon=True).start()
    try:
        print(pickle.dumps((cluster, job, variable("RAY_AUTH_TOKEN"))).hex(), file=child.stdin, flush=True)
        yield from _on_time(lines, cluster.timeout_s)
    finally:
        with suppress(BrokenPipeError):
            child.stdin.close()
        try:
            child.wait(ENDING_S)
        except subprocess.TimeoutExpired:
            child.kill()
        if cluster.address and child.returncode in (None, JOB_LEFT_RUNNING):
            log.warning("The job may still run. Stop it: ray job stop --address %s %s", cluster.address, job.name)
        elif child.returncode is None:
            log.warning("Ray was not cleaned up within %d s. Check for processes left over.", ENDING_S)


def read_request() -> tuple[RayCluster, Job, str | None]:
    """In the child: the cluster, the job, and the token of an existing cluster."""
    request: tuple[RayCluster, Job, str | None] = pickle.loads(bytes.fromhex(sys.stdin.readline()))
    return request


def _pump(output: IO[str], lines: queue.SimpleQueue[str]) -> None:
    with output:
        for line in output:
            lines.put(line)
    lines.put("")


def _on_time(lines: queue.SimpleQueue[str], within_s: float) -> Iterator[dict[str, Any]]:
    doing, since = "Starting", time.monotonic()
    other_output: deque[str] = deque(maxlen=3)
    while True:
        try:
            line = lines.get(timeout=max(0, since + within_s - time.monotonic()))
        except queue.Empty:
            raise RunFailedError(
                f"{doing}: not done after {within_s:.0f} s. Check the cluster's health and free resources."
            ) from None
        if not line:
            raise RunFailedError(f"{doing}: Ray's driver ended early. Its last output: {' '.join(other_output)}")
        match events.parse(line):
            case None if line.strip():
                other_output.append(line.strip()[-300:])
            case {"event": "finished"}:
                # Left to end by itself, a job is listed as succeeded and not as stopped.
                with suppress(queue.Empty):
                    while lines.get(timeout=ENDING_S):
                        pass
                return
            case {"event": "step", "doing": doing, "within_s": within_s, "shown": shown}:
                since = time.monotonic()
                log.log(logging.INFO if shown else logging.DEBUG, doing)
            case dict() as event:
                yield event
