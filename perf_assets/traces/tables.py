"""The tables about traces."""

from perf_assets.store import Column, Table

CELL = Column("cell", "VARCHAR", "The cell.", ("trace_files.cell",))

TRACE_FILES = Table(
    "trace_files",
    "One row per file of a cell, and what became of it.",
    (
        Column("cell", "VARCHAR", "The cell."),
        Column("path", "VARCHAR", "The file or URL; relative to the data folder if it lies inside."),
        Column("kind", "VARCHAR", "Its table, such as `instance_events`, by the names of 2019."),
        Column("content_hash", "VARCHAR", "As `xxh128sum` prints it. For an object in a bucket, of its size and ETag."),
        Column("row_count", "BIGINT", "Its rows."),
        Column("status", "VARCHAR", "`read` (counted), `duplicate`, `ignored` or `failed`."),
        Column("error", "VARCHAR", "Why it failed. A file that is `read` and has one counts with its earlier rows."),
        Column("note", "VARCHAR", "Why it is a duplicate or ignored."),
        Column("format", "VARCHAR", "`json`, `csv` or `parquet`."),
        Column("year", "BIGINT", "The trace that it belongs to: 2011 or 2019."),
        Column("estimated_rows", "BIGINT", "No longer filled. Older rows hold its rows as judged from its start."),
        Column("rows_hash", "VARCHAR", "A hash of the parsed rows, equal for the same rows in any format."),
        Column("size_bytes", "BIGINT", "Its size."),
        Column("stamp", "VARCHAR", "Its size, with its file times or ETag. It is read again when they change."),
        Column("missing", "BOOLEAN", "Whether the file was gone at the last look. Its rows still count."),
        Column("shard_count", "BIGINT", "How many shards its table has, where its name or a bucket's listing says."),
        Column("absent_columns", "VARCHAR", "The optional columns that this export lacks, between commas."),
        Column("parser_version", "VARCHAR", "The parser that read it. A newer one reads it again."),
    ),
)


def _histogram(name: str, description: str, measures: str) -> Table:
    shards = ("trace_files.path",)
    return Table(
        name,
        description,
        (
            CELL,
            Column("measure", "VARCHAR", measures),
            Column("resource", "VARCHAR", "`cpu` or `memory`."),
            Column("bucket", "BIGINT", "Numbered from 0.", shards),
            Column("lower_edge", "DOUBLE", "The least value in the bucket."),
            Column("upper_edge", "DOUBLE", "The least value in the next bucket; null for the last."),
            Column("outcome", "VARCHAR", "`EVICT`, `FAIL`, `FINISH`, `KILL`, `LOST` or `NONE`.", shards),
            Column("events", "BIGINT", "Observations. Counts of zero have no row.", shards),
            Column("share", "DOUBLE", "The outcome's part of all observations in the bucket.", shards),
        ),
    )


def _coverage(figure: Table) -> Table:
    return Table(
        f"{figure.name}_coverage",
        f"What each cell's `{figure.name}` rests on, and what it lacks.",
        (
            CELL,
            Column("year", "BIGINT", "2011 or 2019."),
            Column("synthetic", "BOOLEAN", "Whether the cell is generated data."),
            Column("partial", "BOOLEAN", "Whether a file failed, or a shard or a whole table is missing."),
            Column("shards_read", "BIGINT", "Files that count."),
            Column("shards_failed", "BIGINT", "Files that could not be read."),
            Column("shards_missing", "BIGINT", "Shards that are known to exist and were not read."),
            Column("shards", "VARCHAR", "The shards of each table, and their gaps, in words."),
            Column("observations", "BIGINT", "Holds of tasks."),
            Column("at_time_zero", "BIGINT", "Observations that date from before the trace began."),
            Column("without_outcome", "BIGINT", "Observations whose task has no end on that machine."),
            Column("without_capacity", "BIGINT", "Observations on a machine with no known capacity."),
            Column("without_usage", "BIGINT", "Observations with no usage."),
            Column("outside_usage", "BIGINT", "Of those, the ones that have usage rows, but for other times."),
            Column("incomplete_events", "BIGINT", "Placed events left out for lack of a time, an id or a request."),
            Column("allocs_as_tasks", "BOOLEAN", "Whether an export lacks the columns that tell allocs from tasks."),
            Column("edges", "VARCHAR", "The edges of each measure, as JSON. The next run starts from them."),
            Column("files_hash", "VARCHAR", "A hash of the cell's files, which tells whether the figure is current."),
        ),
    )


FIGURE8 = _histogram(
    "figure8",
    "How tasks end, by request, machine reservation and own usage. Per cell only, so summing is safe.",
    "`request`, `reservation` or `utilization`.",
)
FIGURE8_MACHINE_UTILIZATION = _histogram(
    "figure8_machine_utilization",
    "The observations of figure 8, by how much of the machine was in use.",
    "`machine_utilization`.",
)
FIGURE8_SLICES = Table(
    "figure8_slices",
    "The counts of `figure8`, split further. Reservation is that of the whole machine, whatever the slice.",
    (
        *(column for column in FIGURE8.columns if column.name != "share"),
        Column("tier", "VARCHAR", "`free`, `batch`, `mid` or `production`, by the hold's priority; null without one."),
        Column("before_trace", "BOOLEAN", "Whether the hold's time is 0."),
        Column("first_hold", "BOOLEAN", "Whether it is the first hold of that instance on that machine."),
    ),
)
COVERAGE = {figure: _coverage(figure) for figure in (FIGURE8, FIGURE8_MACHINE_UTILIZATION)}

TABLES = (TRACE_FILES, *COVERAGE.keys(), FIGURE8_SLICES, *COVERAGE.values())
