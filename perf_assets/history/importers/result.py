"""What an adapter makes of a file."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from statistics import fmean, median
from typing import Any
from unicodedata import normalize

from perf_assets.benchmarks.model import Better, Measurement, Metric, Run
from perf_assets.errors import BadInputError
from perf_assets.store import Table

DIRTY = "-dirty"
"""Ends the revision of a checkout with uncommitted changes."""


class NoResultsError(BadInputError):
    """A file is not meant to be imported. That is an error only if it was asked for by name."""


@dataclass
class Result:
    """One run. Its id, and a suite or revision that the file does not name, are filled in later."""

    format: str
    run: Run = field(default_factory=lambda: Run("", "", ""))
    default_suite: str | None = None
    """For a file outside a release folder; without it, the file's name."""
    names_revision: bool = True
    """False where the revision is only the name of the file."""
    committed_at: datetime | None = None
    rows: dict[Table, Any] = field(default_factory=dict)
    """Lists of rows, for tables other than the three that every run fills."""

    @property
    def names(self) -> list[str]:
        """Of the metrics that have a value."""
        derived = (name for case in self.run.measurements if case.values for name in case.statistics)
        return [*(metric.name for metric in self.run.reported), *derived]

    def add(
        self, name: str, value: float | None, unit: str | None = None, better: Better | None = None, **summary: Any
    ) -> None:
        """Adds a metric that the tool has summarised, with any other fields of `Metric`. A missing value is a gap."""
        if value is not None and math.isfinite(value):
            self.run.reported.append(Metric(normalize("NFC", name), value, unit, better, **summary))

    def add_samples(
        self, name: str, unit: str | None, better: Better | None, values: Iterable[float], errors: Sequence[str] = ()
    ) -> None:
        """Adds repetitions of the same work, and their mean as a metric. With errors alone, the case failed."""
        name, samples = normalize("NFC", name), list(filter(math.isfinite, values))
        self.run.measurements.append(Measurement(name, unit, better, {}, samples, list(errors)))
        if samples:
            mean = fmean(samples)
            std = math.dist(samples, [mean] * len(samples)) / math.sqrt(len(samples))
            best = {"lower": min(samples), "higher": max(samples), None: None}[better]
            summary = {"std": std, "sample_size": len(samples), "best": best, "median": median(samples)}
            self.add(name, mean, unit, better, sample_name=name, **summary)
        elif errors:
            self.fail(name, errors[0])

    def fail(self, case: str, reason: str) -> None:
        """Records a case that gave an error. The run's other cases still count."""
        self.run.skipped[normalize("NFC", case)] = f"failed: {reason}"
