"""Every series as compact data, and the one chart that the page fills with whichever the reader asks for."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import altair as alt
import numpy as np

from perf_assets.charts import BLUE, GREEN, GREY, ORANGE, RED, specification
from perf_assets.history.series import Series
from perf_assets.history.wording import amount
from perf_assets.report.shifts import Shift

KINDS = {"regression": RED, "change": ORANGE, "improvement": GREEN, "accepted": GREY, "recovered": GREY}
"""The kinds of shift with their colours, in the order in which they deserve attention."""
SPARKLINE_POINTS = 60


def series_chart() -> dict[str, Any]:
    """Reads the data sets `points`, `levels` and `shifts`, and takes its axis labels from `revisions`."""
    axis = alt.Axis(labelExpr="revisions[datum.value] || ''", tickCount=5, tickMinStep=1, grid=False, labelLimit=80)
    x = alt.X("position:Q", title=None, scale=alt.Scale(zero=False, nice=False, padding=8), axis=axis)
    figures = "format(datum.value, abs(datum.value) < 1e6 ? ',.7~g' : '.7~s')"
    y = alt.Y("value:Q", title=None, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=4, labelExpr=figures))
    points = alt.Chart(alt.NamedData("points")).encode(x, y)
    dots = points.transform_joinaggregate(count="count()").mark_circle(
        color=BLUE, opacity=1, size=alt.ExprRef("datum.count > 80 ? 0 : 16")
    )
    # A band the height of the chart for each run, which is easier to point at than a dot.
    pointed_at = alt.selection_point("pointed_at", on="pointerover", clear="pointerout", empty=False)
    bands = (
        alt.Chart(alt.NamedData("points"))
        .mark_rule(aria=False, strokeWidth=alt.ExprRef("clamp(width / length(revisions), 2, 30)"))
        .encode(
            x,
            opacity=alt.condition(pointed_at, alt.value(0.15), alt.value(0)),
            tooltip=["revision:N", alt.Tooltip("value:Q", format=",.7~g"), "run:N", "started:N"],
        )
    )
    colour = alt.Color("kind:N", legend=None, scale=alt.Scale(domain=list(KINDS), range=list(KINDS.values())))
    shifts = alt.Chart(alt.NamedData("shifts")).encode(x, colour)
    chart = alt.LayerChart(
        layer=[
            shifts.mark_rule(strokeWidth=1.5),
            shifts.mark_text(baseline="bottom", dy=-3, fontWeight="bold").encode(y=alt.value(0), text="size:N"),
            points.mark_line(strokeWidth=1.25, color=BLUE),
            alt.Chart(alt.NamedData("levels")).mark_rule(color="#222", strokeDash=[4, 3]).encode(x, y, x2="end:Q"),
            dots,
            bands.add_params(pointed_at),
        ],
        width="container",
        height=170,
        autosize=alt.AutoSizeParams(type="fit", contains="padding"),
    )
    return specification(chart.add_params(alt.param("revisions", value=[])))


def history_data(all_series: Sequence[Series], shifts: Sequence[Shift], sources: Mapping[str, str]) -> dict[str, Any]:
    """Series that need attention come first. `sources` gives the source of each run."""
    shifts_of: dict[Series, list[Shift]] = defaultdict(list)
    for shift in shifts:
        shifts_of[shift.series].append(shift)
    by_urgency = sorted(shifts, key=lambda shift: list(KINDS).index(shift.kind))
    ordered = dict.fromkeys([*(shift.series for shift in by_urgency), *all_series])
    timelines = {series.suite: series.timeline for series in all_series}
    suites = {suite: number for number, suite in enumerate(timelines)}
    variants = variant_labels(all_series)
    return {
        "chart": series_chart(),
        "suites": [
            {"name": suite, "runs": [(short_revision(run.revision), run.run_id, minute(run.started_s)) for run in runs]}
            for suite, runs in timelines.items()
        ],
        "series": [
            {
                "id": series.series_id,
                "suite": suites[series.suite],
                "name": series.name,
                "variant": variants.get(series, ""),
                "latest": amount(series.values[-1], series.unit),
                "better": series.better,
                "environment": settings_text(series.environment),
                "parameters": settings_text(series.parameters),
                "source": sources[series.run(-1).run_id],
                # Steps between positions are nearly all 1, which keeps the file small.
                "steps": np.diff(series.positions, prepend=0).tolist(),
                "values": [float(f"{value:.7g}") for value in series.values.tolist()],
                "shifts": [_shift_data(shift) for shift in sorted(shifts_of[series], key=lambda shift: shift.point)],
            }
            for series in ordered
        ],
    }


def variant_labels(all_series: Sequence[Series]) -> dict[Series, str]:
    """For series that share a suite and a name, the settings that tell them apart."""
    namesakes: dict[tuple[str, str], list[Series]] = defaultdict(list)
    for series in all_series:
        namesakes[series.suite, series.name].append(series)
    labels = {}
    for group in namesakes.values():
        if len(group) > 1:
            settings = [
                {"unit": each.unit, **json.loads(each.environment), **json.loads(each.parameters)} for each in group
            ]
            for series, own in zip(group, settings, strict=True):
                differing = {key: value for key, value in own.items() if any(s.get(key) != value for s in settings)}
                labels[series] = settings_text(json.dumps(differing))
    return labels


def sparkline(series: Series, point: int) -> tuple[str, str]:
    """The SVG points before and from `point`, in a box of 100 by 20."""
    first = max(point - SPARKLINE_POINTS // 2, 0)
    values = series.values[first : first + SPARKLINE_POINTS]
    heights = 20 - 20 * (values - values.min()) / (np.ptp(values) or 1)
    places = [f"{x:.1f},{y:.1f}" for x, y in zip(np.linspace(0, 100, len(values)), heights, strict=True)]
    return " ".join(places[: point - first]), " ".join(places[max(point - first - 1, 0) :])


@lru_cache(maxsize=1024)
def settings_text(settings_json: str) -> str:
    settings = [(key, value) for key, value in json.loads(settings_json).items() if value is not None]
    return ", ".join(f"{key}: {value if isinstance(value, str) else json.dumps(value)}" for key, value in settings)


def _shift_data(shift: Shift) -> dict[str, Any]:
    return {name: getattr(shift, name) for name in ("point", "kind", "size", "before", "after")}


def short_revision(revision: str) -> str:
    return re.sub(r"^([0-9a-f]{10})[0-9a-f]{30,}", r"\1", revision)


def minute(epoch_s: float | None) -> str | None:
    return None if epoch_s is None else f"{datetime.fromtimestamp(epoch_s, UTC):%Y-%m-%d %H:%M} UTC"
