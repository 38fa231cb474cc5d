"""Keeps an embedded cluster's ports on loopback where no network namespace hides them.

Serve binds its gRPC proxy and a port of each replica to `[::]`, and has no setting for that. So every worker imports
this module as it starts, which makes gRPC servers bind to loopback instead.
"""

import re
from collections.abc import Callable
from typing import Any

import grpc.aio
from grpc.aio._server import Server

from perf_assets.engines.ray.ports import LOOPBACK


def _on_loopback(add_port: Callable[..., int]) -> Callable[..., int]:
    def add_loopback_port(server: grpc.aio.Server, address: str, *credentials: Any) -> int:
        return add_port(server, re.sub(r"^(\[::\]|0\.0\.0\.0)(?=:)", LOOPBACK, address), *credentials)

    return add_loopback_port


Server.add_insecure_port = _on_loopback(Server.add_insecure_port)
Server.add_secure_port = _on_loopback(Server.add_secure_port)
