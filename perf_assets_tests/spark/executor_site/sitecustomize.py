"""Loaded by the executors' Python in tests. It notes the files that they finish, and stages mishaps.

What to stage is in `$STAGE/<worker>.json`: `pause` or `full` with a file's suffix or `count`, `hide` with a folder.
"""

import errno
import json
import os
import sys
import time
from pathlib import Path

STAGE = Path(os.environ["STAGE"])
WORKER = os.environ.get("WORKER", "local")
script = STAGE / f"{WORKER}.json"
mishaps = json.loads(script.read_text()) if script.exists() else {}


def watch(event, arguments):
    if event == "open" and "hide" in mishaps and str(arguments[0]).startswith(mishaps["hide"]):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), arguments[0])
    # Only counting opens parsed rows with `os.open`, which has no mode.
    is_counting = event == "open" and arguments[1] is None and str(arguments[0]).endswith(".rows")
    if event == "os.rename" or is_counting:
        suffix = "count" if is_counting else Path(arguments[1]).suffix
        if suffix == mishaps.get("full"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), arguments[1])
        if suffix == mishaps.get("pause"):
            (STAGE / f"{WORKER}.paused").touch()
            time.sleep(600)
        (STAGE / f"{WORKER}.wrote{suffix}").touch()


sys.addaudithook(watch)
