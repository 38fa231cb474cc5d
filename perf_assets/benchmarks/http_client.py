"""An HTTP/1.1 client that repeats one request over kept connections.

On a small machine the load generator's CPU is taken from the server under test. So the request is built once, and
answers go straight from the socket to the llhttp parser.
"""

import asyncio
from http import HTTPStatus
from time import perf_counter
from typing import cast

import httptools

from perf_assets.benchmarks.load import Streamed


class HttpError(Exception):
    """The server answered, but not with 200."""


class HttpClient:
    def __init__(self, host: str, port: int, path: str, body: bytes = b"") -> None:
        self._address = host, port
        length = f"Content-Length: {len(body)}\r\n" if body else ""
        authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self._request = f"GET {path} HTTP/1.1\r\nHost: {authority}\r\n{length}\r\n".encode() + body
        self._idle: list[_Connection] = []

    async def get(self) -> tuple[int, float]:
        """The size of the answer's body, and when its first byte came."""
        while self._idle and self._idle[-1].transport.is_closing():
            self._idle.pop()
        if self._idle:
            connection = self._idle.pop()
        else:
            _, connection = await asyncio.get_running_loop().create_connection(_Connection, *self._address)
        try:
            await connection.send(self._request)
        except BaseException:
            # An answer may still be on its way, and must not be taken for the next request's.
            connection.transport.abort()
            raise
        self._idle.append(connection)
        return connection.body_size, connection.first_byte_at

    async def stream(self, token_size: int) -> Streamed:
        """Counts by bytes, since proxies may merge or split chunks."""
        size, first_byte_at = await self.get()
        if size < token_size:
            raise EOFError("the stream held no token")
        return Streamed(size // token_size, first_byte_at)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().transport.close()


class _Connection(asyncio.Protocol):
    transport: asyncio.Transport
    _done: asyncio.Future[None]

    def __init__(self) -> None:
        self._parser = httptools.HttpResponseParser(self)
        self._loop = asyncio.get_running_loop()
        self._uploading = self._answered = False
        self._done = self._loop.create_future()
        self._done.cancel()

    def send(self, request: bytes) -> asyncio.Future[None]:
        self.body_size, self.first_byte_at, self._answered = 0, 0.0, False
        self._done = self._loop.create_future()
        if self.transport.is_closing():
            self.connection_lost(None)
        else:
            self.transport.write(request)
        return self._done

    def _finish(self, error: Exception | None = None) -> None:
        if self._done.done():
            return
        if error:
            self._done.set_exception(error)
        # A server that ignores the body answers early. The request is not over until it has all been sent.
        elif self._answered and not self._uploading:
            self._done.set_result(None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.transport.set_write_buffer_limits(high=0)

    def pause_writing(self) -> None:
        self._uploading = True

    def resume_writing(self) -> None:
        self._uploading = False
        self._finish()

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserError as error:
            self._finish(error)

    def connection_lost(self, exc: Exception | None) -> None:
        self._finish(exc or ConnectionError("the server closed the connection before the answer was complete"))

    def on_body(self, body: bytes) -> None:
        self.first_byte_at = self.first_byte_at or perf_counter()
        self.body_size += len(body)

    def on_message_complete(self) -> None:
        self._answered = True
        status = self._parser.get_status_code()
        self._finish(None if status == HTTPStatus.OK else HttpError(f"status {status}"))
        if not self._parser.should_keep_alive():
            self.transport.close()
