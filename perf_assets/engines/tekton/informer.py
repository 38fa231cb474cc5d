"""Follows the objects that match a label, by listing once and then watching, as client-go's informers do."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Generic, NamedTuple

import msgspec
import tenacity
from urllib3 import BaseHTTPResponse

from perf_assets.benchmarks.pipelines.calls import CallFailedError, NoAccessError, client_time
from perf_assets.engines.tekton.client import Item, Resource, TektonClient

PAUSES_S = (0.1, 1, 2, 4)
"""Before each new try at a watch that failed. An API server that restarts is back by the last."""
SHORTEST_WATCH_S = 0.1


class Change(NamedTuple, Generic[Item]):
    item: Item
    is_gone: bool
    arrived_at: datetime | None
    """None for a change that was found by listing, and so happened at some earlier time."""


class _Event(msgspec.Struct):
    type: str
    object: msgspec.Raw


class Informer(Generic[Item]):
    def __init__(
        self, client: TektonClient, resource: Resource[Item], selector: str, on_change: Callable[[Change[Item]], None]
    ) -> None:
        """Lists at once. `on_change` gets each state of each object."""
        self.is_watching = threading.Event()
        self._client, self._resource, self._selector, self._on_change = client, resource, selector, on_change
        self._known: dict[str, Item] = {}
        self._closed = threading.Event()
        self._response: BaseHTTPResponse | None = None
        self._since: str | None = self._list()

    def follow(self) -> None:
        """Until `close`, or until the server has failed several times in a row."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            wait=tenacity.wait_chain(*map(tenacity.wait_fixed, PAUSES_S)),
            stop=tenacity.stop_after_attempt(len(PAUSES_S) + 1) | tenacity.stop_when_event_set(self._closed),
            sleep=tenacity.sleep_using_event(self._closed),
            reraise=True,
        )
        while not self._closed.is_set():
            began = time.monotonic()
            retrying(self._watch)
            # Any longer pause would delay the events that arrive meanwhile.
            self._closed.wait(max(began + SHORTEST_WATCH_S - time.monotonic(), 0))

    def close(self) -> None:
        self._closed.set()
        if self._response:
            with suppress(ValueError, RuntimeError, OSError):  # It has just ended by itself.
                self._response.shutdown()

    def _list(self) -> str:
        pages = list(self._client.pages(self._resource, self._selector))
        listed = {item.identity: item for page in pages for item in page.items}
        for identity in self._known.keys() - listed.keys():
            self._change(Change(self._known[identity], True, None))
        for item in listed.values():
            self._change(Change(item, False, None))
        return pages[-1].metadata.resource_version

    def _watch(self) -> None:
        """Raises only if the watch cannot begin. One that breaks later shows that the server was there."""
        since, self._since = self._since or self._list(), None
        try:
            with self._client.watch(self._resource, self._selector, since) as self._response:
                self._since = since
                self.is_watching.set()
                for line in () if self._closed.is_set() else self._response:
                    self._receive(line, client_time())
        except CallFailedError:
            if self._since is None:
                raise
            self._since = None

    def _receive(self, line: bytes, arrived_at: datetime) -> None:
        try:
            event = msgspec.json.decode(line, type=_Event)
            item = None if event.type == "ERROR" else msgspec.json.decode(event.object, type=self._resource.shape)
        except msgspec.DecodeError:
            item = None
        if item is None:
            # Most often the server no longer has the changes since our position.
            raise CallFailedError(f"{self._client.http.where} ended the watch of {self._resource.plural}.")
        self._since = str(item.metadata.resource_version)
        if event.type != "BOOKMARK":
            self._change(Change(item, event.type == "DELETED", arrived_at))

    def _change(self, change: Change[Item]) -> None:
        if change.is_gone:
            self._known.pop(change.item.identity, None)
        else:
            self._known[change.item.identity] = change.item
        self._on_change(change)


def _may_pass(error: BaseException) -> bool:
    is_refusal = isinstance(error, NoAccessError) and error.status is not None
    return isinstance(error, CallFailedError) and not is_refusal
