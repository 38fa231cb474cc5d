"""What tests of every subject need."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from perf_assets_tests.preloaded import run_preloaded

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
QUICK_START = ROOT / "perf_assets_tests" / "quick_start" / "sitecustomize.py"
COMMAND = [sys.executable, "-m", "perf_assets"]


def run_cli(*arguments, status=0, timeout=600, fresh=False, **options):
    """Runs the real command, and checks its exit status and that no traceback stood in for a message.

    Its process has the libraries loaded already, unless it is to be `fresh` or has `options` for `subprocess.run`.
    """
    arguments = list(map(str, arguments))
    if fresh or options:
        done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=timeout, **options)
    else:
        done = run_preloaded(arguments, timeout)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def unavailable(reason):
    """Skips on a user's machine. CI installs everything, so there it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or unavailable(f"{name} is not on PATH; .ci/run shows how to install it")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_for(condition, what, timeout=60, pause=0.1):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what} after {timeout} s"
        time.sleep(pause)
    return result
