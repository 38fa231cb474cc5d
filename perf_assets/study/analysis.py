"""What declares an analysis: a table, the SELECT in the file of that name, and the panels of its chart."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Literal

from perf_assets.store import Column, Table
from perf_assets.study.buckets import Buckets
from perf_assets.traces.plots.panels import Grid, Point

Select = Callable[[str], list[Point]]
"""Runs a query in which `rows` is the analysis's table, narrowed to the cells that are drawn together."""


def measured(name: str, type: Literal["VARCHAR", "BIGINT", "DOUBLE", "BOOLEAN"], description: str) -> Column:
    """A column that is computed from the cell's shards."""
    return Column(name, type, description, ("trace_files.path",))


CELL = Column("cell", "VARCHAR", "The cell.", ("trace_files.cell",))
TIER = measured("tier", "VARCHAR", "`free`, `batch`, `mid` or `production`; null without a priority.")
OUTCOME = measured("outcome", "VARCHAR", "`EVICT`, `FAIL`, `FINISH`, `KILL`, `LOST` or `NONE`.")
BUCKET = measured("bucket", "BIGINT", "Numbered from 0. A value on an edge is in the higher bucket.")
HOUR = measured("hour", "BIGINT", "`time // 3,600 s` on Google's clock, on which the trace opens at 600 s.")


def edge_columns(unit: str = "") -> tuple[Column, Column]:
    return (
        Column(f"lower_edge{unit}", "DOUBLE", "The least value in the bucket."),
        Column(f"upper_edge{unit}", "DOUBLE", "The least value in the next bucket; null for the last."),
    )


@dataclass(frozen=True)
class Analysis:
    table: Table
    reads: tuple[str, ...]
    """The trace's tables that it rests on."""
    title: str
    caption: str
    """What the chart shows, with the denominator of every share."""
    panels: Callable[[Select], Grid]
    buckets: tuple[Buckets, ...] = ()

    @property
    def name(self) -> str:
        return self.table.name

    @cached_property
    def sql(self) -> str:
        return files("perf_assets.study.analyses").joinpath(f"{self.name}.sql").read_text(encoding="utf-8")
