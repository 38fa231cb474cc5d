"""What to send to a service and how hard, for `bench http` and `bench serve --app`."""

from dataclasses import dataclass

from perf_assets.benchmarks.http.request import Request, parse_headers
from perf_assets.benchmarks.options import Options, absolute, option
from perf_assets.errors import BadInputError

DEFAULT_RATE = 10.0
DEFAULT_CONNECTIONS = 1000


@dataclass(frozen=True)
class LoadOptions(Options):
    method: str | None = option(None, "By default GET, or POST if there is a body.", flag="--method -X", series=False)
    headers: tuple[str, ...] = option(
        (),
        "'Name: value'. ${NAME} in single quotes is read from the environment and stored nowhere.",
        flag="--header -H",
        metavar="'NAME: VALUE'",
        series=False,
    )
    body: str | None = option(None, "The request's body. JSON gets its Content-Type.", series=False)
    body_file: str | None = option(None, "A file with the body.", metavar="FILE", from_cli=absolute, series=False)
    requests_file: str | None = option(
        None, "A YAML or JSON file of requests to mix by weight.", metavar="FILE", from_cli=absolute, series=False
    )
    ok_statuses: tuple[int, ...] = option(
        (),
        "A status that counts as success. By default 200 to 299.",
        flag="--ok-status",
        least=200,
        most=599,
        series=False,
    )
    ca_file: str | None = option(
        None, "For https: the certificate of a private CA, as PEM.", metavar="FILE", from_cli=absolute, series=False
    )
    rate: float | None = option(
        None,
        f"Requests a second, sent whether or not earlier ones were answered. Default: {DEFAULT_RATE:g}, "
        "unless a concurrency is given. A search for capacity starts here.",
    )
    concurrency: int | None = option(
        None,
        "Requests under way at all times. With a rate or a search: the most connections, "
        f"by default {DEFAULT_CONNECTIONS:,}.",
        most=10_000,
    )
    duration_s: float = option(10.0, "How long to measure.", full=60.0, least=0.5, series=False)
    warm_up_s: float = option(2.0, "The same load beforehand, which is not measured.", full=10.0, least=0, series=False)
    timeout_s: float = option(30.0, "A request that takes longer has failed.", series=False)
    max_error_percent: float = option(1.0, "The share of requests that may fail.", least=0, most=100, series=False)
    processes: int = option(1, "Processes that generate the load.", most=64, series=False)
    find_capacity: bool = option(
        False, "Search for the highest rate that holds the p99 and the error limit.", series=False
    )
    p99_ms: float | None = option(None, "For the search: the limit of the 99th percentile.", metavar="MS")
    max_rate: float = option(100_000.0, "For the search: the highest rate to try.", series=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.find_capacity != (self.p99_ms is not None):
            raise BadInputError(f"{self.named('find_capacity')} and {self.named('p99_ms')} go together. Give both.")
        if self.body is not None and self.body_file is not None:
            raise BadInputError(f"Give {self.named('body')} or {self.named('body_file')}, not both.")
        try:
            self.request(b"")
        except ValueError as error:
            raise BadInputError(str(error)) from None

    def request(self, body: bytes) -> Request:
        """The request that these options describe, which is also the default for those of a file."""
        headers = parse_headers(self.headers, self.named("headers"))
        return Request("", 1, self.method and self.method.upper(), "", headers, body, self.ok_statuses)

    @property
    def offered_rate(self) -> float | None:
        """None at a fixed concurrency."""
        return self.rate or (None if self.concurrency and not self.find_capacity else DEFAULT_RATE)

    @property
    def connections(self) -> int:
        return self.concurrency or DEFAULT_CONNECTIONS

    @property
    def load_parameters(self) -> dict[str, float]:
        """What starts a new series, beside the requests themselves."""
        if self.p99_ms:
            return {"p99_ms": self.p99_ms, "max_error_percent": self.max_error_percent}
        return {"rate": self.offered_rate} if self.offered_rate else {"concurrency": self.connections}
