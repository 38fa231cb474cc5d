"""A reverse proxy before a dashboard, as unreliable as an ingress can be."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3


@contextmanager
def serving(answer):
    """The URL of a server whose `answer(method, path, headers, body)` gives a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content = answer(self.command, self.path, dict(self.headers), body)
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = respond  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def flaky_ingress(dashboard):
    """Loses the first request to each path with a 503, and the second one's answer with a 502."""
    seen = []

    def answer(method, path, headers, body):
        seen.append(path)
        if seen.count(path) == 1:
            return 503, b"no healthy upstream"
        reply = urllib3.request(method, dashboard + path, headers=headers, body=body, timeout=120)
        return (502, b"Bad Gateway") if seen.count(path) == 2 else (reply.status, reply.data)

    return serving(answer)
