"""Servers on loopback whose behaviour is known, each in a process of its own."""

import asyncio
import heapq
import multiprocessing
import os
import socket
import time
from contextlib import contextmanager

import uvloop

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
BUSY = OK.replace(b"200 OK", b"503 Busy")
FORK = multiprocessing.get_context("fork")


@contextmanager
def serving(answer=None, core=None, held_s=None):
    """Gives the URL and a shared count of requests. `answer()` gives a delay and a reply; by default none, and OK.

    The shared array `held_s` gets the time for which the server really held each request.
    """
    count = FORK.RawValue("q")

    class Replies(asyncio.Protocol):
        def connection_made(self, transport):
            self.transport = transport

        def data_received(self, data):
            for _ in range(data.count(b"\r\n\r\n")):
                count.value += 1
                if answer is None:
                    self.transport.write(OK)
                else:
                    delay_s, reply = answer()
                    asyncio.get_running_loop().call_later(delay_s, self.send, reply, count.value - 1, time.monotonic())

        def send(self, reply, number, came_at):
            if held_s is not None:
                held_s[number] = time.monotonic() - came_at
            if not self.transport.is_closing():
                self.transport.write(reply)

    async def forever():
        if core is not None:
            os.sched_setaffinity(0, [core])
        server = await asyncio.get_running_loop().create_server(Replies, sock=listener, backlog=2048)
        await server.serve_forever()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = FORK.Process(target=lambda: uvloop.run(forever()), daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/", count
        finally:
            process.kill()


def stalling(delay_s, from_s, until_s):
    """Holds the requests that come between these times after the first, until the second."""
    first_at = None

    def answer():
        nonlocal first_at
        first_at = first_at or time.monotonic()
        elapsed_s = time.monotonic() - first_at
        return delay_s + (until_s - elapsed_s if from_s <= elapsed_s < until_s else 0), OK

    return answer


def queueing(per_second, workers=1, most_wait_s=None):
    """`workers` take requests from one queue. One that would wait longer than `most_wait_s` is refused."""
    free_at = [0.0] * workers

    def answer():
        now = time.monotonic()
        start = max(free_at[0], now)
        if most_wait_s is not None and start - now > most_wait_s:
            return 0, BUSY
        heapq.heapreplace(free_at, start + workers / per_second)
        return start + workers / per_second - now, OK

    return answer
