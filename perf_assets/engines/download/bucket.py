"""A public bucket, read without an account through Cloud Storage's JSON API."""

import base64
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import quote

import requests
import urllib3

from perf_assets.errors import RunFailedError

CONNECT_S, TIMEOUT_S = 5, 30
RETRY_PAUSES_S = (0.25, 1, 2, 4, 8, 16)
LISTING_RETRIES = 3
"""Fewer, since no work is at stake yet and a wrong address should show at once."""
CHUNK_BYTES = 1 << 20

Result = TypeVar("Result")


class UnavailableError(RunFailedError):
    """The network or the server failed in a way that may pass."""


@dataclass(frozen=True)
class StoredFile:
    name: str
    size: int
    generation: str
    crc32c: int


@dataclass(frozen=True)
class Bucket:
    endpoint: str
    name: str

    def files(self, prefix: str) -> Iterator[StoredFile]:
        token = None
        while True:
            try:
                files, token = retrying(partial(self._page, prefix, token), most_retries=LISTING_RETRIES)
            except UnavailableError as error:
                raise RunFailedError(f"{error} Check the network, HTTPS_PROXY and any --endpoint.") from None
            yield from files
            if not token:
                return

    def _page(self, prefix: str, token: str | None) -> tuple[list[StoredFile], str | None]:
        query = {"prefix": prefix, "pageToken": token, "fields": "items(name,size,generation,crc32c),nextPageToken"}
        with self._get(f"storage/v1/b/{self.name}/o", query, {}, about=self.name) as response:
            try:
                page = response.json()
                return [_stored_file(item) for item in page.get("items", [])], page.get("nextPageToken")
            except (ValueError, KeyError, TypeError, AttributeError):
                raise RunFailedError(
                    f"{self.endpoint} sent no listing of {self.name}. Is a proxy or login page in the way?"
                ) from None

    @contextmanager
    def read(self, file: StoredFile, offset: int) -> Iterator[tuple[int, Iterator[bytes]]]:
        """The stored bytes and where they start: at `offset`, or at 0 if the server ignores ranges."""
        path = f"download/storage/v1/b/{self.name}/o/{quote(file.name, safe='')}"
        # Unless the client accepts gzip, the server unpacks a file stored with that encoding, and ignores the range.
        headers = {"Accept-Encoding": "gzip"} | ({"Range": f"bytes={offset}-"} if offset else {})
        with self._get(path, {"alt": "media", "generation": file.generation}, headers, about=file.name) as response:
            start = offset if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
            yield start, response.raw.stream(CHUNK_BYTES, decode_content=False)

    @contextmanager
    def _get(
        self, path: str, query: dict[str, Any], headers: dict[str, str], about: str
    ) -> Iterator[requests.Response]:
        url = f"{self.endpoint.rstrip('/')}/{path}"
        try:
            with requests.get(url, query, headers=headers, timeout=(CONNECT_S, TIMEOUT_S), stream=True) as response:
                if not response.ok:
                    may_pass = response.status_code in {408, 429} or response.status_code >= 500
                    raise (UnavailableError if may_pass else RunFailedError)(f"{about}: {_refusal(response)}")
                yield response
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise UnavailableError(f"{about}: the connection to {self.endpoint} failed ({_cause(error)}).") from None


def retrying(
    attempt: Callable[[], Result], progress: Callable[[], int] = lambda: 0, most_retries: int | None = None
) -> Result:
    """Tries again after longer and longer pauses. An attempt that gets further than any before starts them afresh."""
    pauses, furthest = iter(RETRY_PAUSES_S[:most_retries]), progress()
    while True:
        try:
            return attempt()
        except UnavailableError:
            if progress() > furthest:
                pauses, furthest = iter(RETRY_PAUSES_S[:most_retries]), progress()
            if (pause := next(pauses, None)) is None:
                raise
            time.sleep(pause)


def _stored_file(item: dict[str, str]) -> StoredFile:
    checksum = int.from_bytes(base64.b64decode(item["crc32c"]), "big")
    return StoredFile(item["name"], int(item["size"]), item["generation"], checksum)


def _refusal(response: requests.Response) -> str:
    try:
        reason = response.json()["error"]["message"]
    except (ValueError, KeyError, TypeError):
        reason = response.reason
    return f"the server answered {response.status_code} ({reason})."


def _cause(error: BaseException) -> BaseException:
    """The operating system's few words, from under the HTTP libraries' wrappers."""
    return _cause(inner) if (inner := error.__cause__ or error.__context__) else error
