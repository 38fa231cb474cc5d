"""Objects in `gs://` and `s3://` buckets, listed and read through obstore.

Requests are signed only with keys that the user names in the environment. Left to itself, the library would ask the
cloud's metadata address for some.
"""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.settings import variable

if TYPE_CHECKING:
    from obstore.store import GCSStore, S3Store

GOOGLE = "https://storage.googleapis.com"
PUBLIC_BUCKETS = ("gs://clusterdata_2019_", "gs://clusterdata-2011-2")
KEY_VARIABLES = {
    "gs": {"application_credentials": "GOOGLE_APPLICATION_CREDENTIALS"},
    "s3": {"access_key_id": "AWS_ACCESS_KEY_ID", "secret_access_key": "AWS_SECRET_ACCESS_KEY"},
}
SILENCE_S = 30
FIRST_PAUSE_S = 0.25
RETRIES = 10
# No work is at stake yet, and a wrong address should show at once.
LISTING_RETRIES = 3
CHUNK_BYTES = 1 << 20
# Arrow reads this much of a Parquet file's end whenever it opens one.
TAIL_BYTES = 1 << 16

_URL = re.compile(r"([a-z][a-z0-9+.-]*)://([^/]*)/*(.*?)/*", re.IGNORECASE | re.DOTALL)


class UnavailableError(RunFailedError):
    """The network or the server failed, and trying again did not help."""


class RefusedError(BadInputError):
    """The server answered that the bucket or object is absent, closed, or not the version that was listed."""


class StoredObject(NamedTuple):
    name: str
    size: int
    etag: str


def is_url(path: str) -> bool:
    return "://" in path and bool(_URL.fullmatch(path))


@dataclass(frozen=True)
class Bucket:
    scheme: str
    name: str
    endpoint: str | None = None
    """In place of the one that the environment gives."""

    @classmethod
    def of(cls, url: str) -> tuple[Self, str]:
        """The URL's bucket, and the name of the object or folder in it."""
        match = _URL.fullmatch(url)
        if not match or match[1].lower() not in ("gs", "s3") or not re.fullmatch(r"[\w.-]+", match[2], re.ASCII):
            shown = re.sub(r"//[^/]*@", "//", url).partition("?")[0]
            raise BadInputError(f"{shown} is not a bucket. Give gs://BUCKET/FOLDER or s3://BUCKET/FOLDER, or a path.")
        return cls(match[1].lower(), match[2]), match[3]

    def url(self, name: str = "") -> str:
        return f"{self.scheme}://{self.name}/{name}".rstrip("/")

    @property
    def address(self) -> str | None:
        """The server. None stands for Amazon's own."""
        if self.scheme == "gs":
            address: str | None = self.endpoint or variable("PERF_ASSETS_STORAGE_URL") or GOOGLE
        else:
            address = variable("AWS_ENDPOINT_URL_S3") or variable("AWS_ENDPOINT_URL")
        if address and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~-]*)?", address, re.ASCII):
            raise BadInputError(
                f"The endpoint for {self.url()} must start with https:// or http://, and hold no password or query."
            )
        return address and address.rstrip("/")

    def objects(self, folder: str = "") -> list[StoredObject]:
        """The objects below `folder`, or the one of that name."""
        with self._explained(folder):
            client = self._client(for_listing=True)
            listed = [meta for page in client.list(folder or None, chunk_size=1000) for meta in page]
            if folder and not listed:
                listed = [client.head(folder)]
        return [StoredObject(meta["path"], meta["size"], meta["e_tag"] or "") for meta in listed]

    def chunks(self, stored: StoredObject, start: int, end: int) -> Iterator[bytes]:
        """The bytes from `start` up to `end`, of the listed version only. A broken connection resumes."""
        if start >= end:
            return
        with self._explained(stored.name):
            reply = self._client().get(stored.name, options={"range": (start, end), "if_match": stored.etag})
            yield from reply.stream(CHUNK_BYTES)

    def _client(self, *, for_listing: bool = False) -> "GCSStore | S3Store":
        keys = {option: variable(name) for option, name in KEY_VARIABLES[self.scheme].items()}
        given = {option: key for option, key in keys.items() if key and not self.url().startswith(PUBLIC_BUCKETS)}
        return _client(self.scheme, self.name, self.address, tuple(given.items()), for_listing)

    @contextmanager
    def _explained(self, name: str) -> Iterator[None]:
        from obstore import exceptions

        try:
            yield
        except exceptions.PreconditionError:
            raise RefusedError(f"{self.url(name)} was replaced while it was read. Try again.") from None
        except (exceptions.BaseError, OSError, ValueError) as error:
            raise self._explanation(name, str(error)) from None

    def _explanation(self, name: str, error: str) -> Exception:
        """The library's errors hold the server's status only as text, followed by a dump of their Rust value."""
        url, server = self.url(name), self.address or "Amazon S3"
        status = re.search(r"status code: (\d{3})", error)
        if status and status[1] == "404":
            return RefusedError(f"{url} does not exist at {server}.")
        if status and status[1] in ("401", "403"):
            keys = " and ".join(KEY_VARIABLES[self.scheme].values())
            return RefusedError(f"{server} denies access to {url} ({status[1]}). A private bucket needs {keys}.")
        if "redirect" in error.lower() and self.scheme == "s3":
            return RefusedError(f"{url} is in another region. Set AWS_REGION to the bucket's.")
        system = re.findall(r'message: "([^"]+)"', error)
        summary = error.partition("\n")[0].rpartition(" - ")[2]
        cause = f"status {status[1]}" if status else system[-1] if system else summary
        return UnavailableError(f"{url}: reading from {server} failed ({cause:.200}). Check the network and any proxy.")


@cache
def _client(
    scheme: str, bucket: str, address: str | None, keys: tuple[tuple[str, str], ...], for_listing: bool
) -> "GCSStore | S3Store":
    """Kept, so that its connections are used again."""
    from obstore.store import GCSStore, S3Store

    # A whole shard may take any time. Only silence ends a request.
    http = {"timeout": timedelta(days=1), "read_timeout": timedelta(seconds=SILENCE_S), "allow_http": True}
    backoff = {"init_backoff": timedelta(seconds=FIRST_PAUSE_S), "max_backoff": timedelta(seconds=15), "base": 2}
    retries = LISTING_RETRIES if for_listing else RETRIES
    options: dict[str, Any] = {
        **dict(keys),
        "skip_signature": not keys,
        "client_options": http,
        "retry_config": {"max_retries": retries, "retry_timeout": timedelta(days=1), "backoff": backoff},
    }
    if scheme == "s3":
        return S3Store(bucket, **options, **({"endpoint": address} if address else {}))  # type: ignore[arg-type]
    if not for_listing:
        # Unless the client accepts gzip, Google unpacks an object stored with that encoding, and ignores the range.
        options["client_options"] = http | {"default_headers": {"Accept-Encoding": "gzip"}}
    if not keys:
        # It is never called. Without one, the library reads gcloud's stored login, and fails if it cannot use that.
        options["credential_provider"] = lambda: {"token": "", "expires_at": None}
    return GCSStore(bucket, base_url=str(address), **options)


class ObjectReader(io.RawIOBase):
    """An object as a seekable file. Each read is one request, for just those bytes."""

    def __init__(self, bucket: Bucket, stored: StoredObject) -> None:
        self._bucket, self._stored = bucket, stored
        self._position = 0
        self._tail: bytes | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._stored.size}[whence]
        self._position = max(origin + offset, 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        start, end = self._position, min(self._position + len(view), self._stored.size)
        filled = 0
        for chunk in self._chunks(start, end):
            view[filled : filled + len(chunk)] = chunk
            filled += len(chunk)
        self._position += filled
        return filled

    def _chunks(self, start: int, end: int) -> Iterator[bytes]:
        tail_start = max(self._stored.size - TAIL_BYTES, 0)
        if start < tail_start:
            return self._bucket.chunks(self._stored, start, end)
        if self._tail is None:
            self._tail = b"".join(self._bucket.chunks(self._stored, tail_start, self._stored.size))
        return iter([self._tail[start - tail_start : end - tail_start]])
