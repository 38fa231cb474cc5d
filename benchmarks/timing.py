"""Times whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

PERF_ASSETS = [sys.executable, "-m", "perf_assets"]
COUNTS = "SELECT measure, resource, bucket, outcome, events FROM figure8"


class Timed(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str


def timed(*command: object, data: object = None) -> Timed:
    environment = os.environ | ({"PERF_ASSETS_DATA": str(data)} if data else {})
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=messages, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        messages.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{messages.read()}")
        return Timed(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, output.read())
