"""HTTP as an instrument: one attempt per call, a deadline on each, and no secret in any message.

The generated KFP and Kubernetes clients repeat a call that timed out, and parse inside the time that we would measure.
"""

import re
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec
import urllib3
from urllib3 import BaseHTTPResponse, exceptions

from perf_assets.benchmarks.pipelines.calls import CallFailedError, NoAccessError, Timed

Shape = TypeVar("Shape")

FIRST_CONTACT_S = 5
"""The deadline for connecting, and for the calls that find out whether a server is there at all."""
MOST_CONNECTIONS = 1024
MOST_REPLY_BYTES = 512 * 2**20
SHORTEST_SECRET = 6


class ReplyTooLargeError(OSError):
    pass


@dataclass(frozen=True)
class Advice:
    """The way out of each failure that settings can cause."""

    unreachable: str
    untrusted: str
    unauthenticated: str
    forbidden: str


class Http:
    def __init__(
        self,
        system: str,
        url: str,
        credentials: Callable[[], Mapping[str, str]],
        advice: Advice,
        timeout_s: float,
        **tls: Any,
    ) -> None:
        """`credentials` gives the headers that hold secrets. It is asked before each call, since tokens rotate."""
        self.url = url.rstrip("/")
        self.where = f"{system} at {self.url}"
        self.timeout_s = timeout_s
        self._credentials = credentials
        self._advice = advice
        parsed = urllib3.util.parse_url(self.url)
        self._prefix = parsed.path or ""
        options = tls if parsed.scheme == "https" else {}
        self._pool = urllib3.connection_from_url(url, maxsize=MOST_CONNECTIONS, **options)

    def call(
        self,
        method: str,
        path: str,
        shape: type[Shape],
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        *,
        content_type: str = "application/json",
        timeout_s: float | None = None,
    ) -> Timed[Shape]:
        """Times the request and the whole reply. Encoding and parsing happen outside that time."""
        payload = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        secrets = self._credentials()
        headers = {"Content-Type": content_type} if payload else {}
        status, (content, seconds) = self._exchange(method, path, query, payload, headers, secrets, timeout_s)
        try:
            return Timed(msgspec.json.decode(content or b"{}", type=shape), seconds)
        except msgspec.DecodeError as error:
            problem = f"{self.where} answered {method} {path} with something other than its API's JSON"
            detail = _redacted(str(error), secrets)
            raise CallFailedError(f"{problem} ({detail}). {self._advice.unreachable}", status) from None

    def page(self, path: str) -> bytes:
        """A reply that is not JSON."""
        return self._exchange("GET", path, None, None, {}, self._credentials(), FIRST_CONTACT_S)[1].value

    def _exchange(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None,
        payload: bytes | None,
        headers: Mapping[str, str],
        secrets: Mapping[str, str],
        timeout_s: float | None,
    ) -> tuple[int, Timed[bytes]]:
        limit, target = min(timeout_s or self.timeout_s, self.timeout_s), self._target(path, query)
        with self._explained(method, path, limit):
            began = time.perf_counter()
            response = self._open(method, target, payload, {**secrets, **headers}, limit)
            content = read_by(response, began + limit, MOST_REPLY_BYTES)
            seconds = time.perf_counter() - began
        if response.status >= 300:
            raise self._refusal(method, path, response.status, content, secrets)
        return response.status, Timed(content, seconds)

    @contextmanager
    def stream(self, path: str, query: Mapping[str, Any], silence_s: float) -> Iterator[BaseHTTPResponse]:
        """A reply that goes on, to be read line by line."""
        secrets = self._credentials()
        with self._explained("GET", path, silence_s):
            response = self._open("GET", self._target(path, query), None, secrets, silence_s)
            with response:
                if response.status >= 300:
                    raise self._refusal("GET", path, response.status, response.read(2**16), secrets)
                yield response

    def _target(self, path: str, query: Mapping[str, Any] | None) -> str:
        given = {key: value for key, value in (query or {}).items() if value not in (None, "")}
        return self._prefix + path + (f"?{urlencode(given)}" if given else "")

    def _open(
        self, method: str, target: str, payload: bytes | None, headers: Mapping[str, str], limit: float
    ) -> BaseHTTPResponse:
        timeout = urllib3.Timeout(total=limit, connect=min(limit, FIRST_CONTACT_S))
        return self._pool.urlopen(
            method, target, payload, headers, retries=False, redirect=False, timeout=timeout, preload_content=False
        )

    @contextmanager
    def _explained(self, method: str, path: str, limit: float) -> Iterator[None]:
        try:
            yield
        except exceptions.NewConnectionError as error:
            cause = getattr(error.__cause__, "strerror", None) or "no connection"
            raise NoAccessError(f"{self.where} cannot be reached: {cause}. {self._advice.unreachable}") from None
        except (exceptions.TimeoutError, TimeoutError) as error:
            waited = min(limit, FIRST_CONTACT_S) if isinstance(error, exceptions.ConnectTimeoutError) else limit
            late = f"{self.where} did not answer {method} {path} in {waited:g} s."
            raise CallFailedError(f"{late} {self._advice.unreachable}") from None
        except (exceptions.HTTPError, OSError) as error:
            cause = next((each for each in error.args if isinstance(each, Exception)), error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                untrusted = f"{self.where} has a certificate that is not trusted: {cause.verify_message}."
                raise NoAccessError(f"{untrusted} {self._advice.untrusted}") from None
            # Only the kind of error: its text can quote what the server sent.
            broken = f"{self.where} broke off {method} {path} ({type(cause).__name__})."
            raise CallFailedError(f"{broken} {self._advice.unreachable}") from None

    def _refusal(
        self, method: str, path: str, status: int, content: bytes, secrets: Mapping[str, str]
    ) -> CallFailedError:
        said = ""
        with suppress(msgspec.DecodeError):
            reply = msgspec.json.decode(content, type=dict[str, Any])
            said = str(reply.get("message") or reply.get("error_message") or reply.get("error") or "")
        said = " ".join(_redacted(said, secrets).split())[:400].rstrip(".")
        message = f"{self.where} answered {method} {path} with {status}" + (f": {said}." if said else ".")
        if status < 400:
            return NoAccessError(f"{message} That may be a login page. {self._advice.unauthenticated}", status)
        if advice := {401: self._advice.unauthenticated, 403: self._advice.forbidden}.get(status):
            return NoAccessError(f"{message} {advice}", status)
        return CallFailedError(message, status)


def read_by(response: Any, deadline: float, most_bytes: int) -> bytes:
    """A socket's timeout starts again with each byte, so alone it would let a trickle go on for ever."""
    content = bytearray()
    while chunk := response.read1(2**18):
        content += chunk
        if (is_late := time.perf_counter() > deadline) or len(content) > most_bytes:
            response.close()
            raise TimeoutError("timed out") if is_late else ReplyTooLargeError(f"over {most_bytes >> 20} MB")
    return bytes(content)


def _redacted(text: str, secrets: Mapping[str, str]) -> str:
    """Gateways quote the credentials that they refuse, whole or one cookie at a time."""
    for value in secrets.values():
        whole = re.sub(r"(?i)^(bearer|basic) ", "", value)
        parts = (part.split("=", 1)[-1].strip(' "') for part in whole.split(";"))
        for secret in (whole, *(part for part in parts if len(part) >= SHORTEST_SECRET)):
            text = text.replace(secret, "[hidden]")
    return text
