"""An HTTP/1.1 client that repeats one request over kept connections, as a call that `Load` can drive."""

import asyncio
from http import HTTPStatus

from perf_assets.benchmarks.http.connection import Connection, HttpError
from perf_assets.benchmarks.load import Streamed


class HttpClient:
    def __init__(self, host: str, port: int, path: str, body: bytes = b"") -> None:
        self._address = host, port
        length = f"Content-Length: {len(body)}\r\n" if body else ""
        authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self._request = f"GET {path} HTTP/1.1\r\nHost: {authority}\r\n{length}\r\n".encode() + body
        self._idle: list[Connection] = []
        self._outcomes: dict[Connection, asyncio.Future[Exception | None]] = {}

    async def get(self) -> tuple[int, float]:
        """The size of the answer's body, and when its first byte came."""
        loop = asyncio.get_running_loop()
        while self._idle and not self._idle[-1].can_send():
            self._idle.pop()
        if self._idle:
            connection = self._idle.pop()
        else:
            _, connection = await loop.create_connection(lambda: Connection(self._done), *self._address)
        outcome = self._outcomes[connection] = loop.create_future()
        try:
            connection.send(self._request)
            error = await outcome
        except BaseException:
            connection.close()
            raise
        finally:
            del self._outcomes[connection]
        if error:
            raise error
        self._idle.append(connection)
        if connection.status != HTTPStatus.OK:
            raise HttpError(f"status {connection.status}")
        return connection.body_size, connection.first_byte_at

    async def stream(self, token_size: int) -> Streamed:
        """Counts by bytes, since proxies may merge or split chunks."""
        size, first_byte_at = await self.get()
        if size < token_size:
            raise EOFError("the stream held no token")
        return Streamed(size // token_size, first_byte_at)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _done(self, connection: Connection, error: Exception | None) -> None:
        if not self._outcomes[connection].cancelled():
            self._outcomes[connection].set_result(error)
