"""The cases of the `serve` suite, under the names of Ray's own Serve microbenchmarks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from perf_assets.benchmarks.options import SuiteOptions, option, resource
from perf_assets.benchmarks.ray.cluster import RayCluster
from perf_assets.errors import BadInputError

Protocol = Literal["http", "grpc", "handle"]
Kind = Literal["latency", "throughput", "streaming", "fixed-rate"]
PROTOCOLS, KINDS = get_args(Protocol), get_args(Kind)
PAIRS = ("5:100", "100:100", "800:800")
PAYLOADS = {"": 0, "_1mb": 1_000_000, "_10mb": 10_000_000}
# Serve's default, which metric names leave out.
USUAL_MAX_ONGOING = 5
MOST_CONCURRENT = 20_000
RATE = 50.0
TOKEN = b"hi"


@dataclass(frozen=True)
class App:
    workload: Literal["noop", "model_comp", "streaming", "intermediate_streaming"]
    max_ongoing: int = USUAL_MAX_ONGOING


@dataclass(frozen=True)
class Case:
    name: str
    protocol: str
    kind: str
    app: App
    concurrency: int = 1
    payload_size: int = 0
    choose_dispatch: bool = False


@dataclass(frozen=True)
class CaseOptions(SuiteOptions):
    ray: RayCluster = resource(RayCluster)
    protocols: tuple[Protocol, ...] = option(PROTOCOLS, "Protocols to measure.", flag="--protocol", series=False)
    kinds: tuple[Kind, ...] = option(KINDS, "Kinds of case to run.", flag="--kind", series=False)
    requests: int = option(300, "Timed requests of a latency case. A fifth as many warm it up.", full=500)
    payload_requests: int = option(60, "The same, for the 1 MB and 10 MB cases.", full=500)
    pairs: tuple[str, ...] = option(
        PAIRS, "Throughput cases, as MAX_ONGOING:CONCURRENCY.", flag="--pair", metavar="N:N"
    )
    trials: int = option(3, "Trials of a throughput case.", full=50)
    trial_s: float = option(0.75, "Seconds for which a trial sends requests.", full=5.0, least=0)
    batches: bool = option(False, "Send in batches and wait for each whole batch, as Ray's own script does.")
    streams: int = option(20, "Concurrent streams through a router or a handle.", full=150, most=MOST_CONCURRENT)
    http_streams: int = option(50, "Concurrent streams straight over HTTP.", full=500, most=MOST_CONCURRENT)
    stream_trials: int = option(3, "Trials of a streaming case.", full=10)
    tokens: int = option(40, "Tokens in a stream.", full=1000)
    token_delay_ms: float = option(10.0, "The pause before each token.", least=0)
    rate: float = option(RATE, "Requests a second in a fixed-rate case.", least=0.01)
    rate_s: float = option(3.0, "Seconds that a fixed-rate case lasts.", full=60.0, least=0.01)
    timeout_s: float = option(60.0, "Seconds until a request has failed.", full=600.0, least=0.001, series=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.cases():
            raise BadInputError("The suite has no streaming case for gRPC. Choose another protocol or kind.")

    def cases(self) -> list[Case]:
        cases = (case for protocol in PROTOCOLS if protocol in self.protocols for case in self._cases_of(protocol))
        return [case for case in cases if case.kind in self.kinds]

    def _cases_of(self, protocol: str) -> Iterator[Case]:
        noop = App("noop")
        for suffix, size in PAYLOADS.items():
            yield Case(protocol + suffix, protocol, "latency", noop, payload_size=size)
        if protocol == "handle":
            yield Case("handle_choose_dispatch", protocol, "latency", noop, choose_dispatch=True)
        yield Case(f"{protocol}_fixed_rate", protocol, "fixed-rate", noop)

        pairs = list(dict.fromkeys(map(_pair, self.pairs)))
        for max_ongoing, concurrency in pairs:
            suffix = "" if max_ongoing == USUAL_MAX_ONGOING else f"_{max_ongoing:_}_max_ongoing_requests"
            if sum(other == max_ongoing for other, _ in pairs) > 1:
                suffix += f"_{concurrency}_concurrency"
            yield Case(protocol + suffix, protocol, "throughput", App("noop", max_ongoing), concurrency)
            composed = App("model_comp", max_ongoing)
            yield Case(f"{protocol}_model_comp{suffix}", protocol, "throughput", composed, concurrency)

        room = max(1000, self.streams, self.http_streams)
        direct, routed = App("streaming", room), App("intermediate_streaming", room)
        if protocol == "http":
            yield Case("http_streaming", protocol, "streaming", direct, self.http_streams)
            yield Case("http_intermediate_streaming", protocol, "streaming", routed, self.streams)
        if protocol == "handle":
            yield Case("handle_streaming", protocol, "streaming", direct, self.streams)

    def common_name(self, metric: str) -> str:
        return re.sub(r"_[\d_]+_max_ongoing_requests", "", metric) if len(self.pairs) == 1 else metric

    def requests_of(self, case: Case) -> int:
        return self.payload_requests if case.payload_size else self.requests

    def expected_case_s(self, case: Case) -> float:
        """Supposes a server that answers 1,000 requests, 200 MB or 10,000 tokens a second."""
        match case.kind:
            case "latency":
                return self.requests_of(case) * (0.005 + case.payload_size / 2e8)
            case "throughput":
                return (self.trials + 1) * (self.trial_s + case.concurrency / 1000)
            case "streaming":
                return (self.stream_trials + 1) * self.tokens * max(self.token_delay_ms / 1000, case.concurrency / 1e4)
        return self.rate_s

    @property
    def expected_s(self) -> float:
        cases = self.cases()
        return 10 + 3 * len({case.app for case in cases}) + sum(map(self.expected_case_s, cases))


def _pair(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,9})\s*:\s*(\d{1,9})\s*", text)
    if not found or not all(1 <= int(number) <= MOST_CONCURRENT for number in found.groups()):
        raise BadInputError(
            f"The pair {text!r} is not MAX_ONGOING:CONCURRENCY. "
            f"Give two numbers from 1 to {MOST_CONCURRENT:,}, such as 5:100."
        )
    return int(found[1]), int(found[2])
