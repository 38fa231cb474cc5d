"""A stand-in for a KFP API server on loopback, since no real one runs without a cluster."""

import json
import ssl
import threading
from contextlib import contextmanager, suppress
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from perf_assets_tests.pipelines import kfp_specs
from perf_assets_tests.pipelines.kfp_state import KfpState, RefusedError

HANG, DROP, TRICKLE = "hang", "drop", "trickle"
"""Faults. A request that hangs is still carried out: only its reply is lost."""


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict


class KfpServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, state, prefix, validate):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.state, self.prefix, self.validate = state, prefix, validate
        self.url = f"http://127.0.0.1:{self.server_port}{prefix}"
        self.requests, self.violations, self.files = [], [], {}
        self.fault = lambda request: None
        """Gives a status to refuse the request with, a fault, or None."""
        self.lock, self.closing = threading.Lock(), threading.Event()

    def count(self, method, path):
        return sum(request[:2] == (method, path) for request in self.requests)

    def handle_error(self, request, client_address):
        with suppress(OSError):
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *_):
        pass

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        api = next((each for each in server.state.apis if f"/apis/{each}/" in url.path), server.state.apis[0])
        base = f"{server.prefix}/apis/{api}"
        request = Request(self.command, url.path.removeprefix(base), dict(parse_qsl(url.query)), dict(self.headers))
        server.requests.append(request)
        fault = server.fault(request)
        if fault and isinstance(fault, int):
            # As careless gateways do, it quotes what it was sent.
            quoted = [self.headers["Authorization"], *self.headers.get("Cookie", "").split("=")]
            return self._send(fault, json.dumps({"code": 2, "message": f"refused {quoted}"}).encode())
        if not url.path.startswith(f"{base}/"):
            return self._send(200 if url.path in server.files else 404, server.files.get(url.path, b"Not Found"))
        status, reply = self._answer(api, request, content)
        if fault in (HANG, DROP):
            server.closing.wait(600 if fault == HANG else 0)
            self.close_connection = True
            return None
        return self._send(status, json.dumps(reply).encode(), slowly=fault == TRICKLE)

    do_POST = do_DELETE = do_GET  # noqa: N815

    def _answer(self, api, request, content):
        server, body, upload = self.server, None, None
        if self.headers.get_content_type() == "multipart/form-data":
            [part] = message_from_bytes(
                f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + content
            ).get_payload()
            assert part.get_param("name", header="Content-Disposition") == "uploadfile"
            upload = part.get_payload(decode=True)
        elif content:
            body = json.loads(content)
        try:
            with server.lock:
                status, reply = 200, server.state.answer(api, *request[:3], upload or body)
        except RefusedError as error:
            status, reply = error.status, {"code": 3, "message": error.message}
        if server.prefix and request.path == "/healthz":
            # Behind the gateway, the web front end answers this itself.
            renamed = {"apiServerTagName": reply["tag_name"], "apiServerMultiUser": reply["multi_user"]}
            return status, renamed | {
                "multi_user": reply["multi_user"],
                "frontendTagName": "ui",
                "apiServerReady": True,
            }
        # The released Swagger files do not have the development line's tasks.
        if server.validate and not request.path.endswith("/tasks"):
            path = f"/apis/{api}{request.path}"
            server.violations += kfp_specs.violations(
                request.method, path, request.query, body, reply if status == 200 else None
            )
        return status, reply

    def _send(self, status, content, slowly=False):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        for byte in content if slowly else ():
            self.wfile.write(bytes([byte]))
            self.wfile.flush()
            self.server.closing.wait(0.2)
        if not slowly:
            self.wfile.write(content)


@contextmanager
def kfp_server(*apis, release=None, prefix="", certificate=None, validate=True):
    """Fails afterwards if a request or reply broke the API's specification, where that is at hand."""
    state = KfpState(apis or ("v2beta1", "v1beta1"), release or ("1.9.2" if apis == ("v1",) else "2.17.0"))
    with KfpServer(state, prefix, validate and kfp_specs.SPECS.is_dir()) as server:
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(*certificate)
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http:", "https:")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
    assert not server.violations
