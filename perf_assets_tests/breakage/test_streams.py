"""Output that cannot be written."""

import os
import subprocess
from pathlib import Path

import pytest

from perf_assets_tests.history.builders import add_runs
from perf_assets_tests.support import COMMAND

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")


@pytest.fixture(autouse=True)
def buffered(monkeypatch):
    """As users have it. A short result then fails only when it is flushed."""
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


@pytest.mark.parametrize(
    "arguments", [["sql", "SELECT 1"], ["sql", "FROM range(99999)", "--format", "csv"], ["export", "perf-metrics"]]
)
def test_a_full_output_gives_one_message_and_a_closed_pipe_none(store, arguments):
    def run(descriptor):
        with os.fdopen(descriptor, "w") as output:
            done = subprocess.run([*COMMAND, *arguments], stdout=output, stderr=subprocess.PIPE, text=True, timeout=120)
        return done.returncode, done.stderr

    add_runs(store, {"latency": [1]})
    assert run(os.open("/dev/full", os.O_WRONLY)) == (3, "Error: [Errno 28] No space left on device\n")
    reader, writer = os.pipe()
    os.close(reader)
    assert run(writer) == (141, "")


def test_an_error_that_cannot_be_told_does_not_pass_for_a_regression():
    with Path("/dev/full").open("w") as full:
        assert subprocess.run([*COMMAND, "sql", "nonsense"], stderr=full, timeout=120).returncode == 2
