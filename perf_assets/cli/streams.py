"""Keeps a command's messages and exit status right when its output meets a full disk or a closed pipe."""

import atexit
import os
import signal
import sys
from contextlib import suppress
from typing import Any, TextIO

# As other tools end under `| head`. Click's own 1 would read as a regression.
CLOSED_PIPE_STATUS = 128 + signal.SIGPIPE
# Dagster writes this, with the whole SQL statement, for each event that it cannot store, and then raises the error.
DAGSTER_DUMP = "Exception while writing logger call to event log"


def install() -> None:
    sys.stderr = sys.stderr and _StandardError(sys.stderr)
    atexit.register(_drop_unwritten)


class _StandardError:
    """Work and clean-up go on where there is no room to tell of them."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        if not text.startswith(DAGSTER_DUMP):
            with suppress(OSError):
                self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _drop_unwritten() -> None:
    """At exit, Python would try again what could not be written, print the exception, and change the status to 120."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
