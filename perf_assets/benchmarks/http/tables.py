"""What a run against a service keeps. It may send millions of requests, so these hold counts in place of samples."""

from perf_assets.benchmarks.tables import RUN_ID
from perf_assets.store import Column, Table

REQUEST = Column("request", "VARCHAR", "Its name in the file of requests, if there was one.")
REQUESTS = Column("requests", "BIGINT", "How many there were.")
TAIL = (
    Column("p50_ms", "DOUBLE", "The median latency of the requests that succeeded."),
    Column("p99_ms", "DOUBLE", "Their 99th percentile."),
    Column("max_ms", "DOUBLE", "The slowest of them."),
)

HTTP_LATENCIES = Table(
    "http_latencies",
    "A histogram of the measured requests that succeeded, in buckets 0.2 % wide. For a search, of its last trial.",
    (RUN_ID, REQUEST, Column("latency_ms", "DOUBLE", "The middle of the bucket."), REQUESTS),
)

HTTP_TIMELINE = Table(
    "http_timeline",
    "A run against a service in up to about 120 intervals, with the requests that were due in each.",
    (
        RUN_ID,
        Column("start_s", "DOUBLE", "When the interval began; negative during the warm-up."),
        Column("length_s", "DOUBLE", "Its length."),
        Column("succeeded", "BIGINT", "How many succeeded."),
        Column("failed", "BIGINT", "How many failed."),
        *TAIL,
    ),
)

HTTP_ERRORS = Table(
    "http_errors",
    "The failed requests of a run against a service, by reason.",
    (
        RUN_ID,
        REQUEST,
        Column("error", "VARCHAR", "The status, or what else went wrong."),
        Column("warm_up", "BOOLEAN", "Whether they belong to the warm-up, and so to no metric."),
        REQUESTS,
    ),
)

HTTP_CAPACITY = Table(
    "http_capacity",
    "One row per trial of a search for capacity.",
    (
        RUN_ID,
        Column("trial", "BIGINT", "Its number, from 1."),
        Column("offered_rps", "DOUBLE", "The rate that was tried."),
        *TAIL,
        Column("error_percent", "DOUBLE", "The share of requests that failed."),
        Column("p99_limit_ms", "DOUBLE", "The limit of the 99th percentile."),
        Column("confirmation", "BOOLEAN", "Whether it was a full-length trial of the rate that was found."),
        Column("problem", "VARCHAR", "Why the rate did not hold; null if it did."),
    ),
)

TABLES = (HTTP_LATENCIES, HTTP_TIMELINE, HTTP_ERRORS, HTTP_CAPACITY)
