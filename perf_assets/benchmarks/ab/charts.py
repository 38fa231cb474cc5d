"""The chart of a comparison: each metric's ratio with its interval, and the runs behind the first few."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import altair as alt
import pandas as pd

from perf_assets.benchmarks.ab.verdicts import SHOWN_FIRST, Judged
from perf_assets.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED

MOST_ROWS = 30
WIDTH = 480
COLOURS = dict(zip(SHOWN_FIRST, [RED, PURPLE, GREEN, "#777777", BLUE], strict=True))


def comparison_chart(
    rows: Sequence[Judged], values: list[dict[str, Any]], tolerance_percent: float
) -> alt.VConcatChart:
    with_ratio = [row for row in rows if row.ratio]
    panels: list[alt.Chart | alt.LayerChart] = [_ratios(with_ratio, tolerance_percent)] if with_ratio else []
    for row in rows:
        if runs := [value for value in values if value["name"] == row.name]:
            panels.append(_runs(row, pd.DataFrame(runs)))
    own_legends = alt.Resolve(scale=alt.ScaleResolveMap(color="independent"))
    return alt.VConcatChart(vconcat=panels, spacing=20, resolve=own_legends)


def _ratios(rows: Sequence[Judged], tolerance_percent: float) -> alt.LayerChart:
    shown = pd.DataFrame(map(asdict, rows[:MOST_ROWS])).astype({"low": float, "high": float})
    band = pd.DataFrame({"low": [1 / (1 + tolerance_percent / 100)], "high": [1 + tolerance_percent / 100]})
    # One wide interval must not squeeze the others into a dot.
    least = max(min(band["low"][0], shown[["low", "ratio"]].min().min()), min(1, shown["ratio"].min()) / 2) / 1.02
    most = min(max(band["high"][0], shown[["high", "ratio"]].max().max()), max(1, shown["ratio"].max()) * 2) * 1.02
    shown[["low", "high"]] = shown[["low", "high"]].clip(least, most)
    scale = alt.Scale(type="log" if most > 5 * least else "linear", domain=[least, most], nice=False, zero=False)
    x = alt.X("low:Q", title="B / A", scale=scale, axis=alt.Axis(tickCount=6, format=".3~g"))
    verdicts = list(shown["verdict"].unique())
    colours = alt.Scale(domain=verdicts, range=[COLOURS[verdict] for verdict in verdicts])
    metrics = alt.Chart(shown, width=WIDTH, height=alt.Step(20)).encode(
        y=alt.Y("name:N", sort=list(shown["name"]), title=None, axis=alt.Axis(labelLimit=280, ticks=False)),
        color=alt.Color("verdict:N", title=None, scale=colours),
    )
    layers = [
        alt.Chart(band).mark_rect(color=GREY, opacity=0.3).encode(x=x, x2="high:Q"),
        alt.Chart(band).mark_rule(color="#555").encode(x=alt.datum(1)),
        metrics.mark_rule(size=2).encode(x=x, x2="high:Q"),
        metrics.mark_point(filled=True, opacity=1, size=60).encode(x="ratio:Q"),
    ]
    subtitle = f"Lines are intervals; the band is the tolerance of {tolerance_percent:g} %."
    if len(rows) > MOST_ROWS:
        subtitle += f" The first {MOST_ROWS} of {len(rows)} metrics."
    return alt.LayerChart(layer=layers, title=alt.Title("B against A", subtitle=subtitle))


def _runs(row: Judged, runs: pd.DataFrame) -> alt.Chart:
    last = int(runs["pair"].max())
    pairs = list(range(1, last + 1, 1 + last // 21))
    chart: alt.Chart = alt.Chart(runs, width=WIDTH, height=80, title=f"{row.name}, run by run").mark_line(point=True)
    return chart.encode(
        x=alt.X(
            "pair:Q", title="Pair", scale=alt.Scale(zero=False, nice=False), axis=alt.Axis(values=pairs, format="d")
        ),
        y=alt.Y("value:Q", title=row.unit, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=3)),
        color=alt.Color("side:N", title=None, scale=alt.Scale(range=[BLUE, ORANGE]), legend=alt.Legend(orient="right")),
    )
