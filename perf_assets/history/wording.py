"""Shifts in words and figures that read the same in the terminal, the UI and the report."""

import re
from collections.abc import Mapping, Sequence
from typing import Any


def amount(value: float, unit: str | None) -> str:
    if unit == "s" and 0 < abs(value) < 1e-4:
        value, unit = value * 1e6, "µs"
    return (f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}") + (f" {unit}" if unit else "")


def percentage(relative_change: float | None) -> str:
    return "from zero" if relative_change is None else f"{100 * relative_change:+,.1f} %"


def short_revision(revision: str) -> str:
    return re.sub(r"^([0-9a-f]{10})[0-9a-f]{30,}", r"\1", revision)


def listed(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


CHANGE_HEADER = ("revision", "verdict", "suite", "metric", "change", "before", "after", "confidence", "status", "note")


def change_cells(row: Mapping[str, Any], *, with_environment: bool = False) -> list[str]:
    """A row of `metric_changes` under `CHANGE_HEADER`."""
    notes = [f"on {row['environment_id']}"] if with_environment else []
    if row["trend_until"]:
        notes.append(f"a trend until {short_revision(row['trend_until'])}")
    elif row["earliest_revision"] != row["revision"]:
        notes.append(f"somewhere from {short_revision(row['earliest_revision'])} to {short_revision(row['revision'])}")
    if row["accepted"]:
        notes.append(f"accepted: {row['accepted']}")
    return [
        short_revision(row["revision"]),
        *(row[name] for name in ("verdict", "suite", "name")),
        percentage(row["relative_change"]),
        amount(row["before"], row["unit"]),
        amount(row["after"], row["unit"]),
        "" if row["confidence"] is None else f"{min(100 * row['confidence'], 99.9):.1f} %",
        f"fixed at {short_revision(row['fixed_at'])}" if row["status"] == "fixed" else row["status"] or "",
        "; ".join(notes),
    ]
