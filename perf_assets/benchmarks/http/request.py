"""A request as the user described it, and its bytes. `${NAME}` stays as it is written until those are made."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import SplitResult, parse_qsl, quote, urlsplit

import perf_assets
from perf_assets.errors import BadInputError

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
SECRET_HEADER = re.compile(r".*(auth|authorization|cookie|token|secret|password|[-_]key|apikey)", re.IGNORECASE)
SECRET_PARAMETER = re.compile(
    r"api[-_]?key|(access[-_]|auth[-_])?token|password|(client[-_])?secret|sig|(x-\w+-)?signature", re.IGNORECASE
)
KEEP_IT_OUT = "Put the secret in an environment variable, and write its name as ${NAME}, in single quotes in a shell."
URL_SYNTAX = "!$%&'()*+,/:;=?@[]~"


@dataclass(frozen=True)
class Request:
    """Raises ValueError where it is not valid. No message quotes a header's value, which may be a secret."""

    name: str
    weight: float
    method: str | None
    path: str
    """With its query; added to the URL."""
    headers: dict[str, str]
    body: bytes
    ok_statuses: tuple[int, ...]

    def __post_init__(self) -> None:
        if self.method and not re.fullmatch("[A-Z_-]+", self.method):
            raise ValueError(f"{self.method!r} is no HTTP method. Give one word, such as POST.")
        check_query(self.path.partition("?")[2])
        for name, value in self.headers.items():
            if not TOKEN.fullmatch(name):
                raise ValueError("A header's name is one word without a colon, as in 'Accept: text/html'.")
            if CONTROL.search(value):
                raise ValueError(f"The header {name} holds a line break or another control character.")
            if name.lower() in ("content-length", "transfer-encoding"):
                raise ValueError(f"The header {name} follows from the body. Leave it out.")
            if SECRET_HEADER.fullmatch(name) and not VARIABLE.search(value):
                raise ValueError(f"The value of the header {name} would be stored with the run. {KEEP_IT_OUT}")

    @property
    def verb(self) -> str:
        return self.method or ("POST" if self.body else "GET")

    def message(self, url: SplitResult) -> bytes:
        """The bytes to send, with each variable's value in its place."""
        host = url.netloc if url.netloc.isascii() else url.netloc.encode("idna").decode()
        defaults = {"Host": host, "User-Agent": f"perf-assets/{perf_assets.__version__}"}
        if self.body or self.verb in ("POST", "PUT", "PATCH"):
            defaults["Content-Length"] = str(len(self.body))
        if _is_json(self.body):
            defaults["Content-Type"] = "application/json"
        lines = [f"{self.verb} {self._target(url)} HTTP/1.1"]
        for name, value in merge_headers(defaults, self.headers).items():
            lines.append(f"{name}: {VARIABLE.sub(_value, value)}")
        return os.fsencode("\r\n".join(lines)) + b"\r\n\r\n" + self.body

    def _target(self, url: SplitResult) -> str:
        path, _, query = self.path.partition("?")
        path = (url.path.removesuffix("/") + path if path else url.path) or "/"
        query = "&".join(filter(None, [url.query, query]))
        filled = VARIABLE.sub(lambda name: quote(_value(name), safe=""), f"{path}?{query}" if query else path)
        return quote(os.fsencode(filled), safe=URL_SYNTAX)


def parse_headers(lines: Iterable[str], option: str) -> dict[str, str]:
    headers: dict[str, str] = {}
    for line in lines:
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not colon:
            raise ValueError(f"{option} needs a colon, as in 'Accept: text/html'.")
        if name.lower() in map(str.lower, headers):
            raise ValueError(f"{option} gives {name} twice. Join the values with a comma.")
        headers[name] = value
    return headers


def merge_headers(defaults: dict[str, str], headers: dict[str, str]) -> dict[str, str]:
    replaced = set(map(str.lower, headers))
    return {name: value for name, value in defaults.items() if name.lower() not in replaced} | headers


def parse_url(text: str) -> SplitResult:
    """Raises ValueError for anything but an http or https URL without credentials."""
    try:
        url = urlsplit(text.strip())
        is_valid = url.scheme in ("http", "https") and url.port != 0 and (url.hostname or "").encode("idna")
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"[\s${}]", url.netloc.rpartition("@")[2]):
        raise ValueError("Give a whole address, such as http://127.0.0.1:8000/path.")
    if "@" in url.netloc:
        raise ValueError(f"Its password would be stored with the run. Send an Authorization header. {KEEP_IT_OUT}")
    check_query(url.query)
    return url


def check_query(query: str) -> None:
    for name, value in parse_qsl(query):
        if SECRET_PARAMETER.fullmatch(name) and not VARIABLE.search(value):
            raise ValueError(f"The value of {name} in the query would be stored with the run. {KEEP_IT_OUT}")


def _value(variable: re.Match[str]) -> str:
    value = os.environ.get(variable[1], "").strip()
    if not value:
        raise BadInputError(f"The request uses ${{{variable[1]}}}, but that variable is not set where the load runs.")
    if CONTROL.search(value):
        raise BadInputError(f"The variable {variable[1]} holds a line break or another control character.")
    return value


def _is_json(body: bytes) -> bool:
    try:
        json.loads(body)
    except (ValueError, RecursionError):
        return False
    return True
