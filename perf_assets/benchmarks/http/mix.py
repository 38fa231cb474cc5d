"""All that a run sends, read from its options and files. It holds no secret, so it may travel to a cluster."""

import hashlib
import heapq
import json
import re
import ssl
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path

from perf_assets.benchmarks.http.generator import Target, WireRequest
from perf_assets.benchmarks.http.options import LoadOptions
from perf_assets.benchmarks.http.request import Request, parse_url
from perf_assets.benchmarks.http.requests_file import read_requests
from perf_assets.errors import BadInputError

MOST_FILE_BYTES = 100_000_000
ORDER_LENGTH = 10_000


@dataclass(frozen=True)
class Mix:
    requests: list[Request]
    ca_certificates: str | None = None
    files: dict[str, str] = field(default_factory=dict)
    """The hash of each file that was read."""

    @property
    def digest(self) -> str:
        """Changes with what is sent, but not with how it is written down."""
        total = sum(each.weight for each in self.requests)
        described = [
            [
                each.name,
                round(each.weight / total, 9),
                each.verb,
                each.path,
                sorted((name.lower(), value) for name, value in each.headers.items()),
                hashlib.sha256(each.body).hexdigest(),
            ]
            for each in self.requests
        ]
        return hashlib.sha256(json.dumps(sorted(described)).encode()).hexdigest()[:12]

    def target(self, url_text: str) -> Target:
        """Reads the variables, so call it where the load is generated."""
        url = parse_url(url_text)
        tls = url.scheme == "https"
        requests = [
            WireRequest(each.message(url), frozenset(each.ok_statuses or range(200, 300)), each.verb == "HEAD")
            for each in self.requests
        ]
        port = url.port or (443 if tls else 80)
        return Target(str(url.hostname), port, tls, self.ca_certificates, requests, self.order())

    def order(self) -> list[int]:
        """Each request's index as often as its weight says, spread evenly, so that a short run has the mix too."""

        def turns(index: int) -> Iterator[tuple[float, int]]:
            return (((turn + 0.5) / self.requests[index].weight, index) for turn in count())

        merged = heapq.merge(*map(turns, range(len(self.requests))))
        return [index for _, index in islice(merged, ORDER_LENGTH)]


def read_mix(options: LoadOptions) -> Mix:
    files: dict[str, str] = {}

    def read(path: Path, named: str) -> bytes:
        try:
            with path.expanduser().open("rb") as file:
                content = file.read(MOST_FILE_BYTES + 1)
        except OSError as error:
            raise BadInputError(f"{named}: cannot read {path}: {error.strerror}.") from None
        if len(content) > MOST_FILE_BYTES:
            raise BadInputError(f"{named}: {path} is larger than the limit of {MOST_FILE_BYTES // 10**6} MB.")
        files[str(path)] = hashlib.sha256(content).hexdigest()
        return content

    body = (options.body or "").encode(errors="surrogateescape")
    if options.body_file:
        body = read(Path(options.body_file), options.named("body_file"))
    requests = [options.request(body)]
    if options.requests_file:
        named = options.named("requests_file")
        requests = read_requests(Path(options.requests_file), requests[0], lambda path: read(path, named))
    certificates = None
    if options.ca_file:
        certificates = _certificates(read(Path(options.ca_file), options.named("ca_file")), options)
    return Mix(requests, certificates, files)


def _certificates(content: bytes, options: LoadOptions) -> str:
    """The certificates alone, since a PEM file may also hold a private key."""
    text = content.decode("ascii", errors="ignore")
    blocks = re.findall(f"{ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}", text, re.DOTALL)
    certificates = "\n".join(blocks)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificates)
    except (ssl.SSLError, ValueError):
        raise BadInputError(f"{options.named('ca_file')}: {options.ca_file} holds no PEM certificate.") from None
    return certificates
