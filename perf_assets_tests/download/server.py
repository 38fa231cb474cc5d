"""A stand-in for Cloud Storage's JSON API on loopback: paged listings, ranged media, generations and errors."""

import base64
import gzip
import json
import re
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import google_crc32c

GENERATION = "1596854498220506"
PAGE_SIZE = 3


class Storage(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.buckets = {}
        self.listed_sizes = {}
        self.gzip_encoded = set()
        self.faults = defaultdict(list)
        """By file name, or "list": what the next requests meet. A status, a barrier, or a word of `Handler.media`."""
        self.reads = []
        """The name and Range header of each request for a file."""
        self.closing = threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        self.query = dict(parse_qsl(address.query))
        match = re.fullmatch(r"(?:/download)?/storage/v1/b/([^/]+)/o(?:/([^/]+))?", address.path)
        if not match or match[1] not in self.server.buckets:
            return self.refuse(404, "The specified bucket does not exist.")
        files, name = self.server.buckets[match[1]], unquote(match[2] or "list")
        if match[2]:
            self.server.reads.append((name, self.headers["Range"]))
        fault = self.server.faults[name].pop(0) if self.server.faults[name] else None
        if isinstance(fault, int):
            return self.refuse(fault, "As the test asked.")
        if isinstance(fault, threading.Barrier):
            fault.wait(30)
        if fault == "login page":
            return self.send(200, b"<html>Please sign in</html>")
        with suppress(ConnectionError):
            return self.media(files, name, fault) if match[2] else self.listing(files)

    def listing(self, files):
        names = sorted(name for name in files if name.startswith(self.query.get("prefix", "")))
        start = int(self.query.get("pageToken", "at+0=")[3:-1])
        page = {"kind": "storage#objects"}
        for name in names[start : start + PAGE_SIZE]:
            size = self.server.listed_sizes.get(name, len(files[name]))
            checksum = base64.b64encode(google_crc32c.Checksum(files[name]).digest()).decode()
            item = {"name": name, "size": str(size), "generation": GENERATION, "crc32c": checksum}
            page.setdefault("items", []).append(item)
        if start + PAGE_SIZE < len(names):
            page["nextPageToken"] = f"at+{start + PAGE_SIZE}="
        self.send(200, json.dumps(page).encode())

    def media(self, files, name, fault):
        if name not in files or self.query != {"alt": "media", "generation": GENERATION}:
            return self.refuse(404, f"No such object: {name}")
        body, status, headers = files[name], 200, {}
        if name in self.server.gzip_encoded:
            if "gzip" not in self.headers.get("Accept-Encoding", ""):
                return self.send(200, gzip.decompress(body))
            headers["Content-Encoding"] = "gzip"
        if self.headers["Range"] and fault != "ignore range":
            start = int(re.fullmatch(r"bytes=(\d+)-", self.headers["Range"])[1])
            if start >= len(body):
                return self.refuse(416, "The requested range cannot be satisfied.")
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            body, status = body[start:], 206
        if fault == "corrupt":
            body = body[::-1]
        self.send(status, body, headers, sent=len(body) // 2 if fault in {"cut", "hang"} else None)
        if fault == "hang":
            self.server.closing.wait()
        return None

    def refuse(self, status, message):
        self.send(status, json.dumps({"error": {"code": status, "message": message}}).encode())

    def send(self, status, body, headers=None, sent=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:sent])

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with Storage() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
