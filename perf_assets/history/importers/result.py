"""What an adapter makes of a file."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from perf_assets.benchmarks.model import Better, Measurement, Metric, Run, Unit
from perf_assets.store import Table


@dataclass
class Result:
    """One run. Its id, and a suite or revision that the file does not name, are filled in later."""

    format: str
    run: Run = field(default_factory=lambda: Run("", "", ""))
    default_suite: str | None = None
    """For a file outside a release folder; without it, the file's name."""
    committed_at: datetime | None = None
    rows: dict[Table, Any] = field(default_factory=dict)
    """Lists of rows, for tables other than the three that every run fills."""

    @property
    def names(self) -> list[str]:
        """Of the metrics that have a value."""
        derived = (name for case in self.run.measurements if case.values for name in case.statistics)
        return [*(metric.name for metric in self.run.reported), *derived]

    def add(
        self,
        name: str,
        value: float | None,
        unit: Unit | None = None,
        better: Better | None = None,
        std: float | None = None,
        sample_size: int | None = None,
        samples: Sequence[float] = (),
    ) -> None:
        """Adds a metric that the tool has summarised. A missing value is a gap."""
        if value is not None and math.isfinite(value):
            self.run.reported.append(Metric(name, value, unit, better, std, sample_size, name if samples else None))
        if samples and unit:
            self.run.measurements.append(Measurement(name, unit, better, {}, list(samples)))

    def add_samples(
        self, name: str, unit: Unit, better: Better, values: Iterable[float], errors: Iterable[str] = ()
    ) -> None:
        """Adds raw samples, and their mean as a metric. As in a suite, a case that only failed fails the run."""
        case = Measurement(name, unit, better, {name: "mean"}, list(filter(math.isfinite, values)), list(errors))
        self.run.measurements.append(case)
        if case.errors and not case.values:
            self.run.error = self.run.error or f"Every repetition of {name} failed."
