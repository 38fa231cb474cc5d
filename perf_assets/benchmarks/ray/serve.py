"""The cases of the `serve` suite, under the names of Ray's own Serve microbenchmarks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from perf_assets.benchmarks.plan import Plan, setting
from perf_assets.errors import BadInputError

PROTOCOLS = ("http", "grpc", "handle")
KINDS = ("latency", "throughput", "streaming", "fixed-rate")
PAIRS = ("5:100", "100:100", "800:800")
PAYLOADS = {"": 0, "_1mb": 1_000_000, "_10mb": 10_000_000}
# Serve's default, which metric names leave out.
USUAL_MAX_ONGOING = 5
MOST_CONCURRENT = 20_000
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
class ServePlan(Plan):
    suite = "serve"

    protocols: tuple[str, ...] = setting(
        PROTOCOLS, PROTOCOLS, "Protocols to measure.", choices=PROTOCOLS, option="protocol", shapes_numbers=False
    )
    kinds: tuple[str, ...] = setting(
        KINDS, KINDS, "Kinds of case to run.", choices=KINDS, option="kind", shapes_numbers=False
    )
    requests: int = setting(300, 500, "Timed requests of a latency case. A fifth as many warm it up.")
    payload_requests: int = setting(60, 500, "The same, for the 1 MB and 10 MB cases.")
    pairs: tuple[str, ...] = setting(PAIRS, PAIRS, "Throughput cases, as MAX_ONGOING:CONCURRENCY.", option="pair")
    trials: int = setting(3, 50, "Trials of a throughput case.")
    trial_s: float = setting(0.75, 5.0, "Seconds for which a trial sends requests.", least=0)
    batches: bool = setting(False, False, "Send in batches and wait for each whole batch, as Ray's own script does.")
    streams: int = setting(20, 150, "Concurrent streams through a router or a handle.", most=MOST_CONCURRENT)
    http_streams: int = setting(50, 500, "Concurrent streams straight over HTTP.", most=MOST_CONCURRENT)
    stream_trials: int = setting(3, 10, "Trials of a streaming case.")
    tokens: int = setting(40, 1000, "Tokens in a stream.")
    token_delay_ms: float = setting(10.0, 10.0, "The pause before each token.", least=0)
    rate: float = setting(50.0, 50.0, "Requests a second in a fixed-rate case.", least=0.01)
    rate_s: float = setting(3.0, 60.0, "Seconds that a fixed-rate case lasts.", least=0.01)
    timeout_s: float = setting(60.0, 600.0, "Seconds until a request has failed.", least=0.001, shapes_numbers=False)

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
