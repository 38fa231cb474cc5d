"""One result record for every suite and importer. Standard library only: it also travels to Ray clusters."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

Better = Literal["lower", "higher"]
Unit = Literal["s", "ms", "us", "ns", "requests/s", "tokens/s", "1/s", "runs/min", "MB", "count"]
Statistic = Literal["mean", "std", "min", "max", "p50", "p90", "p95", "p99"]
PERCENTILES: tuple[Statistic, ...] = ("p50", "p90", "p95", "p99")
TIME_UNITS: tuple[Unit, ...] = ("s", "ms", "us", "ns")


@dataclass(frozen=True)
class Measurement:
    """The raw samples of one case, and the names of the metrics to derive from them."""

    name: str
    unit: str | None
    better: Better | None
    statistics: Mapping[str, Statistic]
    values: list[float]
    errors: list[str] = field(default_factory=list)
    """One entry for each call that failed. Failed calls have no value."""

    @classmethod
    def latency(cls, case: str, values: Iterable[float], errors: Iterable[str] = (), unit: Unit = "ms") -> Self:
        """Gives `<case>_p50_latency`, and likewise p90, p95 and p99."""
        statistics = {f"{case}_{percentile}_latency": percentile for percentile in PERCENTILES}
        return cls(f"{case}_latency", unit, "lower", statistics, list(values), list(errors))

    @classmethod
    def mean(cls, name: str, unit: Unit, better: Better | None, values: Iterable[float]) -> Self:
        """Gives one metric, with its spread and sample size."""
        return cls(name, unit, better, {name: "mean"}, list(values))


# Not frozen, which would make it several times as slow to create. An import creates one for each value.
@dataclass
class Metric:
    name: str
    value: float
    unit: str | None = None
    better: Better | None = None
    std: float | None = None
    sample_size: int | None = None
    sample_name: str | None = None
    best: float | None = None
    median: float | None = None


@dataclass
class Run:
    """The columns of `benchmark_runs`, with what was measured."""

    run_id: str
    suite: str
    revision: str
    started_at: datetime | None = None
    finished_at: datetime | None = None
    environment: dict[str, Any] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    load_average: float | None = None
    client_cpu_s: float | None = None
    skipped: dict[str, str] = field(default_factory=dict)
    error: str | None = None
    source: str | None = None
    source_hash: str | None = None
    measurements: list[Measurement] = field(default_factory=list)
    reported: list[Metric] = field(default_factory=list)
    """Metrics that another tool summarised."""
    branch: str | None = None
    environment_name: str | None = None
    """If given, it alone decides which runs share an environment."""
    incidental: frozenset[str] = frozenset()
    """The keys of `environment` that may change without starting a new series."""
    unfinished: Literal["running", "cancelled"] | None = None

    @property
    def status(self) -> Literal["running", "cancelled", "succeeded", "failed"]:
        return self.unfinished or ("failed" if self.error else "succeeded")

    @property
    def environment_id(self) -> str:
        lasting = {name: value for name, value in self.environment.items() if name not in self.incidental}
        return self.environment_name or fingerprint(lasting)

    @property
    def parameters_id(self) -> str:
        return fingerprint(self.parameters)


def canonical(values: Mapping[str, Any]) -> str:
    return json.dumps(values, sort_keys=True, default=str)


def fingerprint(values: Mapping[str, Any]) -> str:
    """Metrics form one series only where the fingerprints of their parameters and environments agree."""
    return hashlib.sha256(canonical(values).encode()).hexdigest()[:12]
