"""The load generator's CPU for each request, beside the clients of Ray's own Serve microbenchmarks.

All clients call one trivial server on loopback, in turns. The target is a quarter of the peer's CPU, or less.

    python benchmarks/load_generator.py
"""

import asyncio
import multiprocessing
import socket
import statistics
import sys
import time
from contextlib import closing
from functools import partial

import requests
import uvloop
from ray.serve._private.benchmarks.common import do_single_http_batch

from perf_assets.benchmarks.http_client import HttpClient
from perf_assets.benchmarks.load import Load

HOST = "127.0.0.1"
ROUNDS, ROUND_S = 5, 1.0
TARGET = 0.25


class EmptyReplies(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n" * data.count(b"\r\n\r\n"))


def serve(listener):
    async def forever():
        server = await asyncio.get_running_loop().create_server(EmptyReplies, sock=listener, backlog=1024)
        await server.serve_forever()

    uvloop.run(forever())


def ours(port, concurrency):
    async def trial():
        with closing(HttpClient(HOST, port, "/")) as client:
            load = Load(client.get, timeout_s=60, concurrency=concurrency)
            await load.trial(ROUND_S)
        assert not load.errors, load.errors[0]
        return len(load.latencies_ms)

    return uvloop.run(trial())


def theirs(port, concurrency):
    """Serial: `requests.get`, so a new connection for each request. Concurrent: a new session for each batch."""
    url = f"http://{HOST}:{port}/"

    async def trial():
        sent, end = 0, time.perf_counter() + ROUND_S
        while time.perf_counter() < end:
            if concurrency == 1:
                requests.get(url)
            else:
                await do_single_http_batch(batch_size=concurrency, url=url)
            sent += concurrency
        return sent

    return asyncio.run(trial())


def cpu_us_per_request(client):
    before = time.process_time()
    sent = client()
    return (time.process_time() - before) / sent * 1e6


def main():
    with socket.create_server((HOST, 0)) as listener:
        port = listener.getsockname()[1]
        multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
    print(f"CPU microseconds per request, median of {ROUNDS} rounds\nconcurrency  perf-assets  Ray's script  ratio")
    ratios = []
    for concurrency in (1, 100):
        clients = [partial(client, port, concurrency) for client in (ours, theirs)]
        rounds = [list(map(cpu_us_per_request, clients)) for _ in range(ROUNDS)]
        own, peer = map(statistics.median, zip(*rounds, strict=True))
        ratios.append(own / peer)
        print(f"{concurrency:>11}  {own:>11.1f}  {peer:>12.1f}  {own / peer:>5.3f}")
    if max(ratios) > TARGET:
        sys.exit(f"The target of {TARGET} was missed.")


if __name__ == "__main__":
    main()
