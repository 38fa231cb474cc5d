"""One HTTP/1.1 connection, which carries one request at a time.

On a small machine the load generator's CPU is taken from the server under test. So requests are built once, answers
go straight from the socket to the llhttp parser, and a callback takes the place of a task and a future.
"""

import asyncio
import re
from collections.abc import Callable
from time import perf_counter
from typing import Any, cast

import httptools

MOST_HEAD_BYTES = 65536
_FINAL_HEAD = re.compile(rb"(?:\A|\r\n\r\n)HTTP/1\.\d ([2-5]\d\d).*?\r\n\r\n", re.DOTALL)
_STATES_LENGTH = re.compile(rb"\n(content-length|transfer-encoding):", re.IGNORECASE)


class HttpError(Exception):
    """The server's answer is no success, or is not HTTP."""


class Connection(asyncio.Protocol):
    """Calls `on_done(connection, error)` once for each `send`. After an error the connection is closed."""

    transport: asyncio.Transport

    def __init__(self, on_done: Callable[[Any, Exception | None], None]) -> None:
        self.is_open = False
        self.status = self.body_size = 0
        self.first_byte_at = self.received_at = 0.0
        """When the body's first byte and the latest bytes came, on the clock of `perf_counter`."""
        self._on_done = on_done
        self._parser = httptools.HttpResponseParser(self)
        self._waiting = self._uploading = self._answered = self._expects_no_body = False
        self._keeps_alive = True
        self._head = b""

    def can_send(self) -> bool:
        return self.is_open and not self.transport.is_closing()

    def send(self, request: bytes, expects_no_body: bool = False) -> None:
        """The answer to HEAD states a length, but has no body."""
        self.body_size, self.first_byte_at, self._head = 0, 0.0, b""
        self._waiting, self._answered, self._expects_no_body = True, False, expects_no_body
        self.transport.write(request)

    def close(self, error: Exception | None = None) -> None:
        """Ends a request that is under way with `error`, or silently. Its answer cannot be taken for another's."""
        was_waiting, self._waiting = self._waiting, False
        if self.is_open:
            self.is_open = False
            self.transport.abort()
        if was_waiting and error:
            self._on_done(self, error)

    def _finish(self) -> None:
        self._waiting = False
        if not self._keeps_alive:
            self.close()
        self._on_done(self, None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        # Under TLS a limit of 0 pauses even an empty buffer.
        self.transport.set_write_buffer_limits(high=1, low=0)
        self.is_open = True

    def pause_writing(self) -> None:
        self._uploading = True

    def resume_writing(self) -> None:
        self._uploading = False
        if self._waiting and self._answered:
            self.received_at = perf_counter()
            # Not from within the transport's own write.
            asyncio.get_running_loop().call_soon(self._finish_upload)

    def _finish_upload(self) -> None:
        if self._waiting and self._answered:
            self._finish()

    def data_received(self, data: bytes) -> None:
        self.received_at = perf_counter()
        if not self._waiting:
            # Such as a 408 on an idle connection.
            self.close()
            return
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.close(HttpError("the answer is not HTTP/1.1"))
            return
        if not self._answered and len(self._head) < MOST_HEAD_BYTES:
            # The parser tells neither where a head ends nor how its body does, without a callback for every header.
            self._head += data
            if self._expects_no_body and (head := _FINAL_HEAD.search(self._head)):
                self.on_message_complete()
                self.status, self._parser = int(head[1]), httptools.HttpResponseParser(self)
        # A server that ignores the body answers early. The request is not over until it has all been sent.
        if self._answered and not self._uploading:
            self._finish()

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_open = False
        if not self._waiting:
            return
        head = _FINAL_HEAD.search(self._head)
        body_ends_here = exc is None and head is not None and not _STATES_LENGTH.search(head[0])
        if self._answered or body_ends_here:
            self.status, self.received_at = self._parser.get_status_code(), perf_counter()
            self._finish()
        else:
            self.close(exc or ConnectionError("the server closed the connection before the answer was complete"))

    def on_body(self, body: bytes) -> None:
        self.first_byte_at = self.first_byte_at or self.received_at
        self.body_size += len(body)

    def on_message_complete(self) -> None:
        self.status = self._parser.get_status_code()
        # The real answer follows a 100 or a 103.
        self._answered = self.status >= 200
        self._keeps_alive = self._parser.should_keep_alive()
