"""What importing, forgetting and renaming add to the benchmark tables."""

from perf_assets.benchmarks.tables import REVISION, RUN_ID, SUITE
from perf_assets.store import Column, Table

IMPORTED_RUNS = Table(
    "imported_runs",
    "What orders imported runs, beside their start times and revisions.",
    (
        RUN_ID,
        Column("format", "VARCHAR", "The kind of file that it came from."),
        Column("committed_at", "TIMESTAMPTZ", "When its revision was committed, where the file says."),
        Column("arrival", "BIGINT", "Rises from import to import, and down the rows of a file."),
        Column("imported_at", "TIMESTAMPTZ", "When it was imported. The runs of one import share one time."),
    ),
)

FORGOTTEN_RUNS = Table(
    "forgotten_runs",
    "Imported runs that `forget` deleted. The sensor does not import them again.",
    (
        RUN_ID,
        SUITE,
        REVISION,
        Column("started_at", "TIMESTAMPTZ", "When it started, where its file said."),
        Column("finished_at", "TIMESTAMPTZ", "When it ended, where its file said."),
        Column("environment_id", "VARCHAR", "Its environment."),
        Column("source", "VARCHAR", "The file that it was imported from."),
        Column("source_hash", "VARCHAR", "That file's content hash."),
        Column("forgotten_at", "TIMESTAMPTZ", "When it was deleted."),
    ),
)

METRIC_RENAMES = Table(
    "metric_renames",
    "Metrics that someone renamed. History shows the values of `old_name` under `new_name`.",
    (
        SUITE,
        Column("old_name", "VARCHAR", "The name in `benchmark_metrics`."),
        Column("new_name", "VARCHAR", "The name that its series has now. It is never an `old_name` too."),
        Column("renamed_at", "TIMESTAMPTZ", "When it was renamed."),
    ),
)

TABLES = (IMPORTED_RUNS, FORGOTTEN_RUNS, METRIC_RENAMES)
