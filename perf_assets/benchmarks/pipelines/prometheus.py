"""Reads servers' Prometheus pages while pipelines run."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from prometheus_client.parser import text_string_to_metric_families

from perf_assets.benchmarks.pipelines.calls import CallFailedError, client_time
from perf_assets.benchmarks.pipelines.model import Row
from perf_assets.errors import BadInputError

log = logging.getLogger(__name__)

LATENCIES = (
    "apiserver_request_duration_seconds",
    "grpc_server_handling_seconds",  # KFP's API server.
    "http_client_request_duration_seconds",  # Tekton's controller; next, before its move to OpenTelemetry.
    "tekton_pipelines_controller_client_latency",
    "argo_workflows_k8s_request_duration",
)
METRICS = {
    "cpu_s": ("process_cpu_seconds_total",),
    "memory_bytes": ("process_resident_memory_bytes",),
    "queue_depth": (
        *("workqueue_depth", "kn_workqueue_depth"),
        *("tekton_pipelines_controller_workqueue_depth", "argo_workflows_queue_depth_gauge"),
    ),
    "request_s": tuple(f"{name}_sum" for name in LATENCIES),
    "requests": tuple(f"{name}_count" for name in LATENCIES),
}
"""Each quantity is the sum of the series of the first of its names that a page has."""
OPEN_ENDED = ("WATCH", "CONNECT")
SHORTEST_INTERVAL_S = 0.5
"""Before the last reading. Over less, a server's CPU would be mostly that of answering us."""


@dataclass(frozen=True)
class Reading:
    at: datetime
    values: dict[str, float]


def read_page(page: bytes) -> dict[str, float]:
    """The quantities of `METRICS` that the page has. Raises `ValueError` for a malformed line of theirs."""
    values, text = {}, b"\n" + page + b"\n"
    for quantity, names in METRICS.items():
        if lines := next(filter(None, (list(_lines(text, name)) for name in names)), None):
            samples = (each for family in text_string_to_metric_families("".join(lines)) for each in family.samples)
            values[quantity] = sum(each.value for each in samples if each.labels.get("verb") not in OPEN_ENDED)
    return values


def _lines(text: bytes, name: str) -> Iterator[str]:
    """An API server's page has megabytes. Parsing all of it would delay the watch events that are being timed."""
    prefix, end = f"\n{name}".encode(), 0
    while (start := text.find(prefix, end)) >= 0:
        end = text.find(b"\n", start + 1)
        if text[start + len(prefix)] in b"{ ":
            yield text[start + 1 : end + 1].decode(errors="replace")


def server_row(reading: Reading, previous: Reading | None) -> Row:
    """A row of `pipeline_servers`, without its `run_id` and `server`."""
    now = reading.values
    row: Row = {"sampled_at": reading.at, "queue_depth": now.get("queue_depth")}
    if "memory_bytes" in now:
        row["memory_mb"] = now["memory_bytes"] / 1e6
    if previous:
        # A counter that fell shows a restart, across which there is no rate.
        rose = {name: now[name] - before for name, before in previous.values.items() if now.get(name, -1) >= before}
        if "cpu_s" in rose:
            row["cpu_cores"] = rose["cpu_s"] / (reading.at - previous.at).total_seconds()
        if rose.get("requests") and "request_s" in rose:
            row["request_latency_ms"] = 1000 * rose["request_s"] / rose["requests"]
    return row


class Scraper:
    def __init__(self, pages: Mapping[str, Callable[[], bytes]], interval_s: float) -> None:
        """`pages` fetches each server's page, by name. Each is read once now, so that a wrong one stops all load."""
        self.rows: list[Row] = []
        self._pages, self._interval_s = pages, interval_s
        self._latest: dict[str, Reading] = {}
        for server in pages:
            self._scrape(server)

    @contextmanager
    def scraping(self) -> Iterator[None]:
        """Reads every page at each interval while the block runs, and once more after it."""
        stopped = threading.Event()
        threads = [threading.Thread(target=self._follow, args=(name, stopped), daemon=True) for name in self._pages]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stopped.set()
        for thread in threads:
            thread.join()

    def _follow(self, server: str, stopped: threading.Event) -> None:
        is_last = has_warned = False
        while not is_last:
            if is_last := stopped.wait(self._interval_s):
                time.sleep(min(self._interval_s, SHORTEST_INTERVAL_S))
            try:
                self._scrape(server)
            except (CallFailedError, BadInputError) as error:
                # An overloaded server is what a sweep looks for, so the benchmark goes on.
                self.rows.append({"server": server, "sampled_at": client_time()})
                if not has_warned:
                    log.warning("The figures of %s have gaps. %s", server, error)
                has_warned = True

    def _scrape(self, server: str) -> None:
        at, page = client_time(), self._pages[server]()
        try:
            values = read_page(page)
        except ValueError:
            values = {}
        if not values:
            raise BadInputError(
                f"The Prometheus page of {server} has no CPU, memory, work-queue or request metrics. Give --prometheus "
                "(prometheus in the Launchpad) the server's own page, such as http://localhost:9090/metrics."
            )
        reading = Reading(at, values)
        self.rows.append({"server": server} | server_row(reading, self._latest.get(server)))
        self._latest[server] = reading
