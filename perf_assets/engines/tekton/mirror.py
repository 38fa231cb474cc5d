"""A copy of the objects that match a label, kept current by listing once and then watching."""

import threading
from collections.abc import Callable
from contextlib import suppress

import msgspec
from urllib3 import BaseHTTPResponse

from perf_assets.benchmarks.pipelines.calls import CallFailedError, NoAccessError
from perf_assets.benchmarks.pipelines.tekton import TektonObject
from perf_assets.engines.tekton.client import TektonClient

PAUSES_S = (0.1, 1, 2, 4)
"""Before each new try at a watch that failed. An API server that restarts is back by the last."""


class _Event(msgspec.Struct):
    type: str
    object: msgspec.Raw


class Mirror:
    def __init__(
        self, client: TektonClient, plural: str, selector: str, on_change: Callable[[TektonObject, bool], None]
    ) -> None:
        """Lists at once. `on_change` gets each state of each object, and whether the object is gone."""
        self._client, self._plural, self._selector, self._on_change = client, plural, selector, on_change
        self._known: dict[str, TektonObject] = {}
        self._closed = threading.Event()
        self._response: BaseHTTPResponse | None = None
        self._since: str | None = self._list()

    def follow(self) -> None:
        """Until `close`, or until the server has failed several times in a row."""
        failures = 0
        while not self._closed.is_set():
            try:
                self._watch(self._since or self._list())
                failures = 0
            except CallFailedError as error:
                if failures == len(PAUSES_S) or (isinstance(error, NoAccessError) and error.status):
                    raise
                # A watch that had begun shows that the server was there: proxies cut quiet connections.
                failures = 0 if self._since else failures
                self._since = None
                self._closed.wait(PAUSES_S[failures])
                failures += 1

    def close(self) -> None:
        self._closed.set()
        if self._response:
            with suppress(ValueError, RuntimeError, OSError):  # It has just ended by itself.
                self._response.shutdown()

    def _list(self) -> str:
        pages = list(self._client.pages(self._plural, self._selector))
        listed = {item.identity: item for page in pages for item in page.items}
        for identity in self._known.keys() - listed.keys():
            self._change(self._known[identity], is_gone=True)
        for item in listed.values():
            self._change(item, is_gone=False)
        return pages[-1].metadata.resource_version

    def _watch(self, since: str) -> None:
        with self._client.watch(self._plural, self._selector, since) as self._response:
            self._since = since
            for line in () if self._closed.is_set() else self._response:
                try:
                    event = msgspec.json.decode(line, type=_Event)
                    item = None if event.type == "ERROR" else msgspec.json.decode(event.object, type=TektonObject)
                except msgspec.DecodeError:
                    item = None
                if item is None:
                    # Most often the server no longer has the changes since our position.
                    raise CallFailedError(f"{self._client.http.where} ended the watch of {self._plural}.")
                self._since = str(item.metadata.resource_version)
                if event.type != "BOOKMARK":
                    self._change(item, is_gone=event.type == "DELETED")
        self._closed.wait(PAUSES_S[0])

    def _change(self, item: TektonObject, *, is_gone: bool) -> None:
        if is_gone:
            self._known.pop(item.identity, None)
        else:
            self._known[item.identity] = item
        self._on_change(item, is_gone)
