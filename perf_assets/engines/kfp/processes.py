"""Child processes that run users' code, and end with everything that they started."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

# Waits for our end of a pipe to close, which it does however we die, and then kills the process group.
_GUARD = 'exec 3<&0; (cat <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


def start(command: Sequence[object], log: Path, folder: Path | None = None) -> subprocess.Popen[bytes]:
    """Its output goes to `log`. It does not inherit the server's credentials, which it has no use for."""
    environment = {name: value for name, value in os.environ.items() if name not in ("KFP_TOKEN", "KFP_COOKIES")}
    with log.open("wb") as output:
        return subprocess.Popen(
            ["sh", "-c", _GUARD, "sh", *map(str, command)],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )


def end(process: subprocess.Popen[bytes]) -> None:
    if process.stdin and not process.stdin.closed:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.stdin.close()
    process.wait()


def last_words(log: Path) -> str:
    lines = log.read_text(errors="replace").strip().splitlines()
    return lines[-1].strip()[:400] if lines else "it printed nothing"
