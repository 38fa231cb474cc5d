"""Runs the command in a fork of a process that has imported the large libraries, which saves seconds each time."""

import atexit
import importlib
import json
import os
import runpy
import select
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

# None of the package itself, which may read its environment as it is imported.
LIBRARIES = (
    "altair",
    "dagster",
    "dagster._core.storage.event_log.sqlite.sqlite_event_log",
    "dagster._core.storage.runs.sqlite.sqlite_run_storage",
    "numba",
    "pandas",
    "pyarrow.compute",
    "pyarrow.parquet",
    "scipy.stats",
)

_idle = []
_lock = threading.Lock()


def run_preloaded(arguments, timeout):
    with _server() as server, TemporaryDirectory() as folder:
        request = {"arguments": arguments, "environment": dict(os.environ), "cwd": str(Path.cwd()), "output": folder}
        server.stdin.write(json.dumps(request).encode() + b"\n")
        pid = int(server.stdout.readline())
        try:
            if not select.select([server.stdout], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(arguments, timeout)
        except BaseException:
            os.kill(pid, signal.SIGKILL)
            raise
        status = int(server.stdout.readline())
        return subprocess.CompletedProcess(arguments, status, *(Path(folder, name).read_text() for name in "12"))


@contextmanager
def _server():
    """One for each thread that runs a command."""
    with _lock:
        server = _idle.pop() if _idle else None
    if server is None:
        command = [sys.executable, "-P", __file__]
        server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        atexit.register(server.communicate)
    yield server
    _idle.append(server)


def _serve():
    """Returns in each fork, which then ends as the real command does."""
    for name in LIBRARIES:
        importlib.import_module(name)
    for line in sys.stdin:
        if not (pid := os.fork()):
            return json.loads(line)
        print(pid, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
    os._exit(0)


def _run(arguments, environment, cwd, output):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor in (1, 2):
        os.dup2(os.open(Path(output, str(descriptor)), os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    sys.modules["tempfile"].tempdir = None
    sys.argv[1:] = arguments
    runpy.run_module("perf_assets", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _run(**_serve())
