"""The tables of the study."""

from perf_assets.store import Column, Table
from perf_assets.study.analyses import ANALYSES
from perf_assets.study.analysis import CELL

STUDY_COVERAGE = Table(
    "study_coverage",
    "What each analysis of each cell rests on, and what it lacks.",
    (
        CELL,
        Column("table_name", "VARCHAR", "The analysis."),
        Column("year", "BIGINT", "2011 or 2019."),
        Column("synthetic", "BOOLEAN", "Whether the cell is generated data."),
        Column("partial", "BOOLEAN", "Whether a table that it reads is absent, or has a failed or missing shard."),
        Column("shards", "VARCHAR", "The shards of those tables, and their gaps, in words."),
        Column("shards_failed", "BIGINT", "Their files that could not be read."),
        Column("allocs_as_tasks", "BOOLEAN", "Whether an export lacks the columns that tell allocs from tasks."),
        Column("edges", "VARCHAR", "The bucket edges, as JSON. The next run starts from them."),
        Column("closes_s", "DOUBLE", "The time of the cell's last instance event, where the analysis reads them."),
    ),
)

TABLES = (*(analysis.table for analysis in ANALYSES.values()), STUDY_COVERAGE)
