"""Keeps the UI's servers and runs for as long as the command lives, and no longer.

Left to itself, `dagster dev` is outlived by its servers when it is killed, and misses a Ctrl-C while it loads code.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import click
import psutil

from perf_assets.engines.processes import Guarded
from perf_assets.errors import RunFailedError

SERVERS_STOP_S = 3
RUNS_STOP_S = 120


def serve(command: Sequence[str], environment: Mapping[str, str], machine_lock: Path) -> None:
    servers = Guarded(command, environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    stopping = threading.Event()
    output = threading.Thread(target=_relay, args=(servers.stdout, stopping), daemon=True)
    try:
        output.start()
        servers.wait()
    except KeyboardInterrupt:
        stopping.set()
        click.echo("Stopping the UI and its runs.", err=True)
    finally:
        try:
            _stop(servers, machine_lock.resolve())
        finally:
            servers.end()
    if not stopping.is_set():
        output.join(SERVERS_STOP_S)
        raise RunFailedError("The UI stopped by itself. Start it again once the cause above is removed.")


def _stop(servers: Guarded, machine_lock: Path) -> None:
    """A run has the lock open until it has kept its results and cleared up on its cluster."""
    servers.signal_all(signal.SIGTERM)
    deadline = time.monotonic() + RUNS_STOP_S
    while _has_open(servers.pid, machine_lock) and time.monotonic() < deadline:
        time.sleep(0.2)
    with suppress(subprocess.TimeoutExpired):
        servers.wait(SERVERS_STOP_S)


def _has_open(group: int, path: Path) -> bool:
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getpgid(process.pid) == group and any(file.path == str(path) for file in process.open_files()):
                return True
    return False


def _relay(lines: Iterable[bytes], stopping: threading.Event) -> None:
    """Dagster's processes answer a signal with a traceback while they start, which is no news."""
    for line in lines:
        if not stopping.is_set():
            with suppress(OSError):
                os.write(sys.stderr.fileno(), line)
