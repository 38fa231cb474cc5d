"""What history adds to the benchmark tables."""

from perf_assets.benchmarks.tables import SUITE
from perf_assets.store import Column, Table

SERIES_ID = Column("series_id", "VARCHAR", "A hash of suite, metric, unit, parameters and environment.")
_VALUES = ("benchmark_metrics.value",)
_REVISIONS = ("benchmark_runs.revision",)

METRIC_CHANGES = Table(
    "metric_changes",
    "One row per level shift or trend in a metric's history on the default branch.",
    (
        Column("suite", "VARCHAR", "The suite.", ("benchmark_metrics.suite",)),
        Column("name", "VARCHAR", "The metric.", ("benchmark_metrics.name",)),
        Column("revision", "VARCHAR", "The first revision measured at the new level.", _REVISIONS),
        Column("before", "DOUBLE", "The old level: its median, or the gate's baseline.", _VALUES),
        Column("after", "DOUBLE", "The new level: its median, or the value that fails the gate.", _VALUES),
        Column(
            "relative_change", "DOUBLE", "0.3 for a rise of 30 %; null if `before` is zero.", _VALUES, is_fraction=True
        ),
        Column(
            "verdict",
            "VARCHAR",
            "`regression`, `improvement`, or `change` where the direction is unknown.",
            (*_VALUES, "benchmark_metrics.better"),
        ),
        Column(
            "status",
            "VARCHAR",
            "Of a regression: `standing`, `unconfirmed`, `fixed`, `accepted`, or `discontinued` with its metric.",
        ),
        Column(
            "confidence",
            "DOUBLE",
            "About one minus the chance that noise gives such a step; null if only the gate found it.",
            _VALUES,
            is_fraction=True,
        ),
        Column("unit", "VARCHAR", "The unit of `before` and `after`, where known.", ("benchmark_metrics.unit",)),
        Column("previous_revision", "VARCHAR", "The last revision measured at the old level.", _REVISIONS),
        Column(
            "earliest_revision",
            "VARCHAR",
            "The first revision that may be the cause. It differs from `revision` where the series has a gap.",
            _REVISIONS,
        ),
        Column("trend_until", "VARCHAR", "For a gradual change, the first revision at its last level.", _REVISIONS),
        Column("fixed_at", "VARCHAR", "The revision that took a regression back.", _REVISIONS),
        Column("accepted", "VARCHAR", "The reason with which the shift was accepted; null if it was not."),
        Column("run_id", "VARCHAR", "The first run at the new level.", ("benchmark_metrics.run_id",)),
        SERIES_ID,
        Column("environment_id", "VARCHAR", "The series' environment.", ("benchmark_runs.environment_id",)),
        Column("parameters_id", "VARCHAR", "The series' parameters.", ("benchmark_runs.parameters_id",)),
        Column("ordinal", "BIGINT", "Orders the rows: the newest revision first, and its worst shift first."),
    ),
)

ACCEPTED_SHIFTS = Table(
    "accepted_shifts",
    "Shifts that someone accepted. The gate takes each as the start of a new baseline.",
    (
        SUITE,
        Column("name", "VARCHAR", "The metric."),
        Column("revision", "VARCHAR", "The first revision at the accepted level."),
        Column("reason", "VARCHAR", "Why it is acceptable."),
        Column("accepted_at", "TIMESTAMPTZ", "When it was accepted."),
        Column("run_id", "VARCHAR", "The first run at the accepted level."),
        SERIES_ID,
        Column("accepted_for", "VARCHAR", "The revision that was given to `accept`, and that `--undo` takes."),
    ),
)

METRIC_DIRECTIONS = Table(
    "metric_directions",
    "Directions that someone set. They override `benchmark_metrics.better`.",
    (
        SUITE,
        Column("name", "VARCHAR", "The metric."),
        Column("better", "VARCHAR", "`lower`, `higher`, or null for neither."),
        Column("set_at", "TIMESTAMPTZ", "When it was set."),
    ),
)

TABLES = (METRIC_CHANGES, ACCEPTED_SHIFTS, METRIC_DIRECTIONS)
