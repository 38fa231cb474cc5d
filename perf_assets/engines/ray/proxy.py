"""The Serve proxy on the driver's node."""

import http.client
import json
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any

from ray.serve.config import HTTPOptions, gRPCOptions

from perf_assets.engines.ray.ports import LOOPBACK

GRPC_SERVICE = "perf_assets.engines.ray.grpc_service.register"


class Proxy:
    def __init__(self, serve: Mapping[str, Any]) -> None:
        http_options, grpc_options = HTTPOptions(**serve["http_options"]), gRPCOptions(**serve["grpc_options"])
        self.host = LOOPBACK if http_options.host in (None, "0.0.0.0", "::") else str(http_options.host)
        self.http_port, self.grpc_port = http_options.port, grpc_options.port
        self.unavailable: dict[str, str] = {}
        """Protocols that this Serve does not offer, each with the reason."""
        if GRPC_SERVICE not in grpc_options.grpc_servicer_functions:
            self.unavailable["grpc"] = f"Serve was started without {GRPC_SERVICE} among its gRPC servicer functions."
        if serve.get("tls"):
            self.unavailable["http"] = "Serve's proxy speaks TLS, and its certificate is not for this address."
        if not serve.get("proxies", True):
            self.unavailable = dict.fromkeys(("http", "grpc"), "Serve runs no proxy.")

    def url(self, name: str) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.http_port}/{name}"

    def wait_for_route(self, name: str) -> None:
        """Until the proxy knows the route, it would hand our requests to whichever app has `/`."""
        while "http" not in self.unavailable:
            # HAProxy drops connections as it reloads.
            with (
                suppress(ConnectionError),
                closing(http.client.HTTPConnection(self.host, self.http_port)) as connection,
            ):
                connection.request("GET", "/-/routes")
                answer = connection.getresponse()
                if answer.status == http.HTTPStatus.OK and f"/{name}" in json.load(answer):
                    return
            time.sleep(0.05)
