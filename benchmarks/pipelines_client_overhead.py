"""What the client adds to a timed call: ours and KFP's generated one, each less a bare socket's round trip.

    python benchmarks/pipelines_client_overhead.py

The server is another process on loopback that answers with fixed bytes. The target is under 1 ms.
"""

import json
import multiprocessing
import socket
import statistics
import sys
import threading
import time
from collections.abc import Callable

import kfp_server_api

from perf_assets.engines.kfp.access import Access
from perf_assets.engines.kfp.client import KfpClient
from perf_assets.engines.kfp.dialects import DIALECTS

CALLS = 1000
TARGET_MS = 1
NOW = "2026-01-01T00:00:00Z"
NODE = {"display_name": "step", "state": "SUCCEEDED", "create_time": NOW, "start_time": NOW, "end_time": NOW}


def reply(nodes: int) -> bytes:
    run = {"run_id": "r", "state": "SUCCEEDED", "created_at": NOW, "run_details": {"task_details": [NODE] * nodes}}
    body = json.dumps(run).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


def serve(listener: socket.socket, answer: bytes) -> None:
    def talk(connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while connection.recv(65536):
            connection.sendall(answer)

    while True:
        threading.Thread(target=talk, args=(listener.accept()[0],), daemon=True).start()


def timed(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def measure(port: int, reply_bytes: int) -> dict[str, list[float]]:
    url = f"http://127.0.0.1:{port}"
    ours = KfpClient(Access(url, token="a-token").open(30), DIALECTS["v2beta1"])
    generated = kfp_server_api.RunServiceApi(kfp_server_api.ApiClient(kfp_server_api.Configuration(host=url)))
    with socket.create_connection(("127.0.0.1", port)) as bare:

        def round_trip() -> None:
            bare.sendall(b"GET /apis/v2beta1/runs/r HTTP/1.1\r\nHost: kfp\r\n\r\n")
            bare.recv(reply_bytes, socket.MSG_WAITALL)

        clients = {
            "socket": lambda: timed(round_trip),
            "ours": lambda: ours.get_run("r").seconds,
            "generated": lambda: timed(lambda: generated.run_service_get_run("r")),
        }
        rounds = [[call() * 1000 for call in clients.values()] for _ in range(CALLS)]
    return dict(zip(clients, map(list, zip(*rounds, strict=True)), strict=True))


def main() -> int:
    print(f"Milliseconds added to getting a run, over {CALLS:,} calls.")
    print(f"{'nodes':>6}{'socket':>9}{'ours p50':>10}{'ours p99':>10}{'generated p50':>15}{'ratio':>7}")
    worst = 0.0
    for nodes in (5, 100):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            server = multiprocessing.Process(target=serve, args=(listener, reply(nodes)), daemon=True)
            server.start()
            times = measure(listener.getsockname()[1], len(reply(nodes)))
            server.kill()
        floor = statistics.median(times["socket"])
        ours, generated = (statistics.median(times[name]) - floor for name in ("ours", "generated"))
        tail = statistics.quantiles(times["ours"], n=100)[-1] - floor
        print(f"{nodes:6}{floor:9.3f}{ours:10.3f}{tail:10.3f}{generated:15.3f}{generated / ours:7.1f}")
        worst = max(worst, ours)
    return 0 if worst < TARGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
