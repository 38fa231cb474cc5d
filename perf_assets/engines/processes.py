"""Child processes that end with everything that they started, however this process ends."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from perf_assets.store.files import remove

# Waits for our end of a pipe to close, which it does however we die, and then kills the process group.
_GUARD = """
exec 3<&0
(trap "" TERM; cat <&3; rm -rf "$1"; kill -9 0) >/dev/null 2>&1 &
shift; exec "$@" </dev/null 3<&-
"""


class Guarded(subprocess.Popen[bytes]):
    """It has a TMPDIR of its own, and leads a process group, which Ctrl-C does not reach."""

    def __init__(self, command: Sequence[object], environment: Mapping[str, str], **options: Any) -> None:
        self._temporary = tempfile.mkdtemp(prefix="perf-")
        super().__init__(
            ["sh", "-c", _GUARD, "sh", self._temporary, *map(str, command)],
            stdin=subprocess.PIPE,
            env={**environment, "TMPDIR": self._temporary},
            start_new_session=True,
            **options,
        )

    def signal_all(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def end(self) -> None:
        if self.stdin and not self.stdin.closed:
            self.signal_all(signal.SIGKILL)
            self.stdin.close()
        self.wait()
        remove(Path(self._temporary))
