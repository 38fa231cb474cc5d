"""What `ab` keeps. Its runs are not in `benchmark_runs`, so that they disturb no history and no gate."""

from perf_assets.store import Column, Table

COMPARISON_ID = Column("comparison_id", "VARCHAR", "The comparison.")
NAME = Column("name", "VARCHAR", "The metric.")

AB_COMPARISONS = Table(
    "ab_comparisons",
    "One row per comparison of two settings or versions. It is saved after each pair of runs.",
    (
        COMPARISON_ID,
        Column("suite", "VARCHAR", "The suite."),
        Column("started_at", "TIMESTAMPTZ", "When it started."),
        Column("finished_at", "TIMESTAMPTZ", "When it ended; null if it is running, failed or was stopped."),
        Column("options_a", "VARCHAR", "A's own options, as they were given."),
        Column("options_b", "VARCHAR", "B's own options."),
        Column("options_both", "VARCHAR", "The options of both."),
        Column("revision_a", "VARCHAR", "What A tested: its label or version."),
        Column("revision_b", "VARCHAR", "What B tested."),
        Column("environment", "VARCHAR", "The hardware and backend of each side, as JSON."),
        Column("pairs", "BIGINT", "Pairs of runs."),
        Column("tolerance_percent", "DOUBLE", "Differences below this do not matter."),
        Column("outcome", "VARCHAR", "The first verdict, in the order of `ab_metrics`; or `too few pairs`."),
        Column("summary", "VARCHAR", "The result in a sentence."),
        Column("notes", "VARCHAR", "What was left out or repeated, and why it ended early; one a line."),
    ),
)

AB_METRICS = Table(
    "ab_metrics",
    "One row per metric that a comparison judged.",
    (
        COMPARISON_ID,
        Column("position", "BIGINT", "Its place in the result, regressions first."),
        NAME,
        Column("verdict", "VARCHAR", "`regression`, `change`, `improvement`, `undecided` or `within tolerance`."),
        Column("ratio", "DOUBLE", "B over A; null where A is not above 0.", ("ab_values.value",)),
        Column("low", "DOUBLE", "The lower end of its interval; null with too few pairs.", ("ab_values.value",)),
        Column("high", "DOUBLE", "The upper end.", ("ab_values.value",)),
        Column("a", "DOUBLE", "A's geometric mean, or its mean if a value is not above 0.", ("ab_values.value",)),
        Column("b", "DOUBLE", "The same for B.", ("ab_values.value",)),
        Column("unit", "VARCHAR", "Their unit."),
        Column("pairs", "BIGINT", "The pairs in which both sides measured it."),
    ),
)

AB_VALUES = Table(
    "ab_values",
    "Every metric of every run of a comparison, judged or not.",
    (
        COMPARISON_ID,
        Column("pair", "BIGINT", "The pair, from 1. A ran first in the odd ones."),
        Column("side", "VARCHAR", "`A` or `B`."),
        NAME,
        Column("value", "DOUBLE", "Its value."),
    ),
)

TABLES = (AB_COMPARISONS, AB_METRICS, AB_VALUES)
