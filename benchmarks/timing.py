"""Times calls and whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Container
from typing import NamedTuple

PERF_ASSETS = [sys.executable, "-m", "perf_assets"]


class Timed(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def timed(*command: object, data: object = None, statuses: Container[int] = (0,)) -> Timed:
    environment = os.environ | ({"PERF_ASSETS_DATA": str(data)} if data else {})
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=messages, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        took = time.perf_counter() - started
        output.seek(0)
        messages.seek(0)
        said = messages.read()
        if os.waitstatus_to_exitcode(status) not in statuses or (status and "Traceback" in said):
            sys.exit(f"{command} failed:\n{said}")
        return Timed(took, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, output.read())
