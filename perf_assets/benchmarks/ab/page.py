"""Stored comparisons, their charts, and the page to hand to a colleague."""

import base64
import json
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection

from perf_assets.benchmarks.ab.verdicts import Judged
from perf_assets.store import Store
from perf_assets.store.duck import dictionaries

if TYPE_CHECKING:
    import altair as alt

MOST_METRICS_BY_RUN = 3
COLUMNS = ("Metric", "Verdict", "Change", "Interval", "A", "B", "Unit")


@dataclass(frozen=True)
class Comparison:
    facts: dict[str, Any]
    """Its row of `ab_comparisons`."""
    rows: list[Judged]
    values: list[dict[str, Any]]
    """Its rows of `ab_values`, for the first few metrics."""

    @property
    def id(self) -> str:
        return str(self.facts["comparison_id"])

    @property
    def title(self) -> str:
        a, b = (self.facts[f"options_{side}"] or "the defaults" for side in "ab")
        return f"{self.facts['suite']}: {a} (A) against {b} (B)"

    @property
    def summary(self) -> str:
        return str(self.facts["summary"]) + ("" if self.facts["finished_at"] else " The comparison did not finish.")

    @property
    def notes(self) -> list[str]:
        return str(self.facts["notes"]).splitlines()

    @property
    def started_at(self) -> datetime:
        started_at: datetime = self.facts["started_at"]
        return started_at.astimezone(UTC)

    def chart(self) -> "alt.VConcatChart":
        from perf_assets.benchmarks.ab.charts import comparison_chart

        return comparison_chart(self.rows, self.values, self.facts["tolerance_percent"])


def comparisons(connection: DuckDBPyConnection, dagster_run_id: str | None = None) -> list[Comparison]:
    """The newest first; or only the one that a Dagster run made."""

    def select(query: str, *parameters: object) -> list[dict[str, Any]]:
        return dictionaries(connection.execute(query, parameters))

    found = []
    for facts in select(
        "SELECT * FROM ab_comparisons WHERE $1::VARCHAR IS NULL "
        "OR publication_id IN (SELECT publication_id FROM lineage WHERE dagster_run_id = $1) ORDER BY started_at DESC",
        dagster_run_id,
    ):
        columns, key = ", ".join(field.name for field in fields(Judged)), facts["comparison_id"]
        rows = select(f"SELECT {columns} FROM ab_metrics WHERE comparison_id = ? ORDER BY position", key)
        values = select(
            "SELECT name, pair, side, value FROM ab_values WHERE comparison_id = ? AND list_contains(?, name)",
            key,
            [row["name"] for row in rows[:MOST_METRICS_BY_RUN]],
        )
        found.append(Comparison(facts, [Judged(**row) for row in rows], values))
    return found


def page_path(store: Store, comparison_id: str) -> Path:
    return store.layout.charts / "ab" / f"{comparison_id}.html"


def page(comparison: Comparison, svg: str | None) -> str:
    """One HTML file, which loads nothing and runs no script."""
    import jinja2

    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined).from_string(source)
    return template.render(
        comparison=comparison,
        environments=json.loads(comparison.facts["environment"]),
        picture=svg and base64.b64encode(svg.encode()).decode(),
        columns=COLUMNS,
        cells=cells,
    )


def cells(row: Judged) -> list[str]:
    """A metric in words, under `COLUMNS`."""
    change = "" if row.ratio is None else _change(row.ratio)
    interval = "" if row.low is None or row.high is None else f"{_change(row.low)} to {_change(row.high)}"
    levels = (f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}" for value in (row.a, row.b))
    return [row.name, row.verdict, change, interval, *levels, row.unit or ""]


def _change(ratio: float) -> str:
    return f"{(ratio - 1) * 100:+,.1f}\N{NO-BREAK SPACE}%".replace("-", "\N{MINUS SIGN}")
