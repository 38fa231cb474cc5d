"""The declaration of a suite, from which its asset, job, command and Launchpad fields derive."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from perf_assets.benchmarks import flags
from perf_assets.benchmarks.model import Run
from perf_assets.benchmarks.options import SuiteOptions
from perf_assets.benchmarks.recorder import Recorder, recording
from perf_assets.benchmarks.tables import BENCHMARK_SAMPLES
from perf_assets.store import Provenance, Store, Table

if TYPE_CHECKING:
    from altair import TopLevelMixin as Chart

OptionsT = TypeVar("OptionsT", bound=SuiteOptions)


def sample_charts(recorder: Recorder) -> dict[str, "Chart | None"]:
    """The distribution of each case's samples."""
    from perf_assets.benchmarks.charts import run_chart

    return {"samples": run_chart(recorder.frame(BENCHMARK_SAMPLES))}


@dataclass(frozen=True)
class Suite(Generic[OptionsT]):
    name: str
    """As in `perf-assets bench NAME`."""
    description: str
    options: type[OptionsT]
    measure: Callable[[OptionsT, Recorder], None]
    key_metrics: tuple[str, ...] = ("*",)
    """Patterns of the metrics that the UI plots across runs."""
    charts: Callable[[Recorder], Mapping[str, Any]] = sample_charts
    """Gives a run's charts by name, however it ended. The UI shows the first three that are not None."""
    tables: tuple[Table, ...] = ()
    """What it publishes through `Recorder.other_tables`."""
    checks: Mapping[str, str] = field(default_factory=dict)
    """The name and description of each asset check that it reports through `Recorder.check`."""
    group: str = "benchmarks"
    kinds: tuple[str, ...] = ("python",)
    cpu: str = "1"
    memory: str = "2Gi"
    """With `cpu`, what its pod requests on Kubernetes."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9-]*", self.name):
            raise ValueError(f"A suite's name has lower-case letters, digits and hyphens, and {self.name!r} does not.")

    @property
    def asset(self) -> str:
        return self.name.replace("-", "_")

    def parse(self, text: str) -> OptionsT:
        """The options that `text` gives, written as on the command line."""
        options = self.options.of(flags.parse(self.options, text))
        options.check_command_line()
        return options

    def run(self, options: OptionsT, store: Store, provenance: Provenance | None = None) -> Run:
        """Measures once, in this process. The run is stored only if it has a `provenance`."""
        labels = options.revision, options.series_parameters, options.branch, options.environment
        with recording(store, provenance, self.name, *labels) as recorder:
            self.measure(options, recorder)
        return recorder.run
