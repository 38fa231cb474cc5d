"""Servers on loopback whose behaviour is known. They sleep in place of working, so a busy machine changes little."""

import asyncio
import threading
import time
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

import uvloop

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


class Received(NamedTuple):
    method: str
    target: str
    headers: dict
    body: bytes
    connection: int


class Server:
    """`answer(request, writer)` is awaited for each request, which `received` then holds."""

    def __init__(self, answer):
        self.received, self.url = [], None
        self._answer, self._connections = answer, 0

    async def handle(self, reader, writer):
        self._connections += 1
        connection = self._connections
        with closing(writer), suppress(asyncio.IncompleteReadError, OSError, RuntimeError, asyncio.CancelledError):
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = dict(line.split(": ", 1) for line in lines)
                body = await reader.readexactly(int(headers.get("Content-Length", 0)))
                request = Received(*first.split()[:2], headers, body, connection)
                self.received.append(request)
                await self._answer(request, writer)


@contextmanager
def serving(answer, tls=None):
    server, ready, stop = Server(answer), threading.Event(), threading.Event()

    async def main():
        listener = await asyncio.start_server(server.handle, "127.0.0.1", 0, ssl=tls, backlog=2048)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        ready.set()
        await asyncio.to_thread(stop.wait)
        listener.close()

    thread = threading.Thread(target=lambda: uvloop.run(main()))
    thread.start()
    ready.wait()
    try:
        yield server
    finally:
        stop.set()
        thread.join()


def after(delay_s, reply=OK, *, close=False):
    async def answer(request, writer):
        await asyncio.sleep(delay_s)
        writer.write(reply)
        if close:
            writer.close()

    return answer


def with_capacity(per_second, delay_s=0.0, most_wait_s=None):
    """One queue, served at a fixed pace. A request that would wait longer than `most_wait_s` gets a 503."""
    free_at = 0.0

    async def answer(request, writer):
        nonlocal free_at
        now = time.monotonic()
        if most_wait_s is not None and free_at - now > most_wait_s:
            writer.write(OK.replace(b"200 OK", b"503 Busy"))
            return
        free_at = max(free_at, now) + 1 / per_second
        await after(free_at - now + delay_s)(request, writer)

    return answer


def stalling(delay_s, from_s, until_s):
    """Holds all requests that come between these times after the first, until the second."""
    first_at = None

    async def answer(request, writer):
        nonlocal first_at
        first_at = first_at or time.monotonic()
        elapsed_s = time.monotonic() - first_at
        await after(delay_s + (until_s - elapsed_s if from_s <= elapsed_s < until_s else 0))(request, writer)

    return answer
