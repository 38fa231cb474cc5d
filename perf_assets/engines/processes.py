"""Child processes that end with everything that they started, however this process ends."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

# Waits for our end of a pipe to close, which it does however we die, and then kills the process group.
_GUARD = 'exec 3<&0; (trap "" TERM; cat <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


def start(command: Sequence[object], **options: Any) -> subprocess.Popen[bytes]:
    """It leads a process group of its own, so Ctrl-C does not reach it."""
    guarded = ["sh", "-c", _GUARD, "sh", *map(str, command)]
    return subprocess.Popen(guarded, stdin=subprocess.PIPE, start_new_session=True, **options)


def end(process: subprocess.Popen[bytes]) -> None:
    if process.stdin and not process.stdin.closed:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.stdin.close()
    process.wait()
