"""Reloads the UI's definitions when the user's own queries change, so that a new file becomes an asset."""

import json
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

from perf_assets.store import Store
from perf_assets.study.queries import folder_state

PAUSE_S = 2
RELOAD_TIMEOUT_S = 300


def reload_on_changes(store: Store, port: int) -> None:
    """Returns at once, and watches for as long as the process lives."""
    threading.Thread(target=_watch, args=(store, port, _queries(store)), daemon=True).start()


def _queries(store: Store) -> list[tuple[str, int]]:
    return [(name, changed) for name, changed in folder_state(store) if name.lower().endswith(".sql")]


def _watch(store: Store, port: int, loaded: list[tuple[str, int]]) -> None:
    while True:
        time.sleep(PAUSE_S)
        if (present := _queries(store)) != loaded:
            # The server may not be up yet, in which case the next turn asks again.
            with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", port, RELOAD_TIMEOUT_S)) as ui:
                request = json.dumps({"query": "mutation { reloadWorkspace { __typename } }"})
                ui.request("POST", "/graphql", request, {"Content-Type": "application/json"})
                if ui.getresponse().status == 200:
                    loaded = present
