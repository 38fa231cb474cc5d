"""A real MinIO on loopback, and in front of it a proxy that counts what is fetched and breaks what it is told to."""

import base64
import http.client
import io
import json
import os
import subprocess
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import google_crc32c
from minio import Minio

from perf_assets_tests.support import free_port, program, wait_for

KEYS = {"AWS_ACCESS_KEY_ID": "test-user", "AWS_SECRET_ACCESS_KEY": "test-secret-key"}
NO_CALLS_HOME = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
PAGE_SIZE = 3


@contextmanager
def running_minio(folder):
    """Gives its host and port."""
    address = f"127.0.0.1:{free_port()}"
    root = dict(zip(("MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"), KEYS.values(), strict=True))
    command = [program("minio"), "server", "--quiet", "--address", address, "--certs-dir", folder / "certs"]

    def is_ready():
        assert server.poll() is None, "MinIO ended"
        with suppress(OSError):
            return _request(address, "GET", "/minio/health/cluster", {})[0] == 200

    server = subprocess.Popen([*command, folder / "objects"], env=os.environ | NO_CALLS_HOME | root)
    try:
        wait_for(is_ready, "MinIO")
        yield address
    finally:
        server.kill()
        server.wait()


def _request(address, method, path, headers):
    connection = http.client.HTTPConnection(address, timeout=60)
    try:
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        return reply.status, dict(reply.getheaders()), reply.read()
    finally:
        connection.close()


class Storage(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, minio):
        super().__init__(("127.0.0.1", 0), Proxy)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.minio = minio
        self.client = Minio(minio, *KEYS.values(), secure=False, region="us-east-1")
        self.names = {}
        """MinIO's name for each bucket. It allows no underscores, and each test needs buckets of its own."""
        self.crc32c = {}
        """By object, stated as Google does."""
        self.faults = defaultdict(list)
        """By object, or "list": what the next requests meet. A status, a barrier, or a word that `Proxy` knows."""
        self.reads = []
        """The name and Range header of each request for an object's bytes."""
        self.headers = []
        self.sent_bytes = 0
        self.closing = threading.Event()

    def put(self, bucket, objects, *, public=True):
        """Returns the bucket's name in MinIO, which signed requests must use."""
        if bucket not in self.names:
            self.names[bucket] = name = f"bucket-{os.urandom(6).hex()}"
            self.client.make_bucket(name)
            resources = [f"arn:aws:s3:::{name}", f"arn:aws:s3:::{name}/*"]
            rule = {"Effect": "Allow", "Principal": "*", "Action": ["s3:ListBucket", "s3:GetObject"]}
            if public:
                policy = {"Version": "2012-10-17", "Statement": [rule | {"Resource": resources}]}
                self.client.set_bucket_policy(name, json.dumps(policy))
        for name, content in objects.items():
            self.client.put_object(self.names[bucket], name, io.BytesIO(content), len(content), part_size=1 << 26)
            self.crc32c[name] = base64.b64encode(google_crc32c.Checksum(content).digest()).decode()
        return self.names[bucket]


class Proxy(BaseHTTPRequestHandler):
    def do_GET(self):
        storage, url = self.server, urlsplit(self.path)
        bucket, _, name = unquote(url.path[1:]).partition("/")
        storage.headers.append(self.headers)
        is_read = self.command == "GET"
        if name and is_read:
            storage.reads.append((name, self.headers["Range"]))
        faults = storage.faults[name or "list"]
        fault = faults.pop(0) if faults and is_read else None
        if isinstance(fault, int):
            return self.send(fault, {}, b"As the test asked.")
        if isinstance(fault, threading.Barrier):
            fault.wait(30)
        if fault == "login page":
            return self.send(200, {}, b"<html><p>Please sign in</html>")

        path = self.path
        if bucket in storage.names:
            rest = url.path[1:].partition("/")[2]
            path = f"/{storage.names[bucket]}/{rest}" + ("" if name else f"?{url.query}&max-keys={PAGE_SIZE}")
        status, headers, body = _request(storage.minio, self.command, path, dict(self.headers))
        if name in storage.crc32c:
            headers["x-goog-hash"] = f"crc32c={storage.crc32c[name]}"
        sent = len(body) // 2 if fault in ("cut", "hang") else len(body)
        storage.sent_bytes += sent if name else 0
        self.send(status, headers, body[::-1] if fault == "corrupt" else body, sent)
        return storage.closing.wait() if fault == "hang" else None

    def do_HEAD(self):
        self.do_GET()

    def send(self, status, headers, body, sent=None):
        with suppress(ConnectionError):
            self.send_response_only(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                if name != "Transfer-Encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body[:sent])


@contextmanager
def proxying(minio):
    with Storage(minio) as storage:
        threading.Thread(target=storage.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield storage
        finally:
            storage.closing.set()
            storage.shutdown()
