"""Every series as compact data, and the one chart that the page fills with whichever the reader asks for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from perf_assets.charts import BLUE, GREEN, ORANGE, PURPLE, RED, specification
from perf_assets.history.order import RunEntry, time_of
from perf_assets.history.series import Series
from perf_assets.history.variants import settings_text, variant_labels
from perf_assets.history.wording import short_revision
from perf_assets.report.labels import minute
from perf_assets.report.shifts import Shift
from perf_assets.report.sources import Source

SETTLED = "#7b8591"
KINDS = {
    "regression": RED,
    "unconfirmed": ORANGE,
    "change": ORANGE,
    "improvement": GREEN,
    "accepted": PURPLE,
    "fixed": SETTLED,
    "discontinued": SETTLED,
}
"""The kinds of shift with their colours, in the order in which they deserve attention."""
SPARKLINE_POINTS = 60


def series_chart() -> dict[str, Any]:
    """Reads the data sets `points`, `levels` and `shifts`, and the parameters `revisions` and `selected`."""
    ticks = {"labelExpr": "revisions[datum.value] || ''", "tickCount": 5, "tickMinStep": 1, "labelLimit": 80}
    x = _axis("position", {"nice": False, "padding": 8}, ticks | {"grid": False})
    figures = "format(datum.value, abs(datum.value) < 1e6 ? ',.7~g' : '.7~s')"
    y = _axis("value", {}, {"tickCount": 4, "labelExpr": figures})
    colour = {"field": "kind", "legend": None, "scale": {"domain": list(KINDS), "range": list(KINDS.values())}}
    label = {"y": {"value": 0}, "text": {"field": "size"}}
    selected = {"transform": [{"filter": "datum.position == selected"}]}
    layers = [
        _layer("shifts", {"x": x, "color": colour}, type="rule", strokeWidth=1.5),
        _layer("shifts", {"x": x, "color": colour} | label, type="text", baseline="bottom", dy=-3, fontWeight="bold"),
        _layer("points", {"x": x, "y": y}, type="line", strokeWidth=1.25, color=BLUE),
        _layer("levels", {"x": x, "y": y, "x2": {"field": "end"}}, type="rule", color="#222", strokeDash=[4, 3]),
        _layer("points", {"x": x, "y": y}, type="circle", opacity=1, size={"expr": "length(revisions) > 80 ? 0 : 16"}),
        _layer("points", {"x": x, "y": y}, type="point", color="#222", opacity=1, size=90) | selected,
    ]
    autosize = {"type": "fit", "contains": "padding"}
    return specification({"layer": layers, "width": "container", "height": "container", "autosize": autosize})


def _axis(field: str, scale: dict[str, Any], axis: dict[str, Any]) -> dict[str, Any]:
    return {"field": field, "type": "quantitative", "title": None, "scale": scale | {"zero": False}, "axis": axis}


def _layer(data: str, encoding: dict[str, Any], **mark: Any) -> dict[str, Any]:
    return {"data": {"name": data}, "mark": mark | {"aria": False}, "encoding": encoding}


def history_data(
    all_series: Sequence[Series], shifts: Sequence[Shift], sources: Mapping[str, Source]
) -> dict[str, Any]:
    """The default branch's series, those that need attention first. `sources` are by run id."""
    shifts_of: dict[Series, list[Shift]] = defaultdict(list)
    for shift in sorted(shifts, key=lambda shift: shift.point):
        shifts_of[shift.series].append(shift)
    by_id = {series.series_id: series for series in all_series}
    by_urgency = (shift.series.series_id for shift in sorted(shifts, key=lambda shift: list(KINDS).index(shift.kind)))
    ordered = [by_id[series_id] for series_id in dict.fromkeys([*by_urgency, *by_id]) if series_id in by_id]
    timelines = {series.suite: series.timeline for series in all_series}
    suites = {suite: number for number, suite in enumerate(timelines)}
    variants = variant_labels(all_series)
    return {
        "chart": series_chart(),
        "suites": [
            {"name": suite, "runs": [_run_data(run, sources) for run in runs if run.on_default_branch]}
            for suite, runs in timelines.items()
        ],
        "series": [
            {
                "id": series.series_id,
                "suite": suites[series.suite],
                "name": series.name,
                "variant": variants.get(series.series_id, ""),
                "unit": series.unit,
                "better": series.better,
                "statistic": series.statistic,
                "environment": settings_text(series.environment),
                "parameters": settings_text(series.parameters),
                # Steps between positions are nearly all 1, which keeps the file small.
                "steps": np.diff(series.positions, prepend=0).tolist(),
                "values": [float(f"{value:.7g}") for value in series.values.tolist()],
                "shifts": list(map(_shift_data, shifts_of[series])),
            }
            for series in ordered
        ],
    }


def sparkline(shift: Shift) -> tuple[str, str]:
    """The SVG points before the shift, and from it to the newest run, in a box of 100 by 20."""
    own = shift.series.on_default_branch().values
    old = own[: shift.point][-SPARKLINE_POINTS // 2 :]
    new = own[shift.point :] if shift.run.on_default_branch else np.array([shift.after])
    new = new[np.linspace(0, len(new) - 1, min(len(new), SPARKLINE_POINTS)).round().astype(int)]
    values = np.concatenate([old, new])
    heights = 20 - 20 * (values - values.min()) / (np.ptp(values) or 1)
    places = [f"{x:.1f},{y:.1f}" for x, y in zip(np.linspace(0, 100, len(values)), heights, strict=True)]
    return " ".join(places[: len(old)]), " ".join(places[max(len(old) - 1, 0) :])


def _run_data(run: RunEntry, sources: Mapping[str, Source]) -> tuple[str, str, str, Source]:
    return short_revision(run.revision), run.run_id, minute(time_of(run)), sources[run.run_id]


def _shift_data(shift: Shift) -> dict[str, Any]:
    return {name: getattr(shift, name) for name in ("point", "kind", "size", "before", "after", "note")}
