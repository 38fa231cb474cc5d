"""Charts of a run against a service: latency over time, its distribution, and latency against rate."""

import json
from typing import NamedTuple

import altair as alt
import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from perf_assets.benchmarks.http.tables import HTTP_CAPACITY, HTTP_LATENCIES, HTTP_TIMELINE
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.charts import BLUE, GREEN, GREY, ORANGE, RED

WIDTH, HEIGHT = 640, 190
MOST_REQUESTS_DRAWN = 7
OTHER_LIMITS = "A rate with too many errors or a growing queue does not hold either."
NUMBERS = ",.6~g"


class CapacityCurve(NamedTuple):
    title: str
    subtitle: str
    chart: alt.LayerChart
    run_id: str


def load_charts(recorder: Recorder) -> dict[str, alt.VConcatChart | alt.LayerChart | None]:
    trials, timeline = recorder.frame(HTTP_CAPACITY), recorder.frame(HTTP_TIMELINE)
    if len(trials):
        return {"capacity": capacity_chart(trials)}
    latencies = recorder.frame(HTTP_LATENCIES)
    panels: list[alt.Chart | alt.LayerChart] = []
    if timeline["succeeded"].any():
        panels.append(_over_time(timeline))
    if timeline["failed"].any():
        panels.append(_failures(timeline))
    if len(latencies):
        panels.append(_distribution(latencies))
    own_legends = alt.Resolve(scale=alt.ScaleResolveMap(color="independent"))
    return {"latency": alt.VConcatChart(vconcat=panels, spacing=24, resolve=own_legends) if panels else None}


def capacity_curves(connection: DuckDBPyConnection) -> list[CapacityCurve]:
    """The newest search that succeeded, for each service and setting. The newest comes first."""
    searches = connection.execute(
        "SELECT run_id, parameters, revision, started_at FROM benchmark_runs "
        "WHERE status = 'succeeded' AND run_id IN (SELECT run_id FROM http_capacity) "
        "QUALIFY started_at = max(started_at) OVER (PARTITION BY suite, parameters_id, environment_id) "
        "ORDER BY started_at DESC"
    ).fetchall()
    curves = []
    for run_id, parameters, revision, started_at in searches:
        trials = connection.execute("SELECT * FROM http_capacity WHERE run_id = ? ORDER BY trial", [run_id]).df()
        settings = json.loads(parameters)
        title = f"Capacity of {settings.get('url') or settings.get('app')}"
        subtitle = f"Revision {revision}, {started_at:%Y-%m-%d}"
        curves.append(CapacityCurve(title, subtitle, capacity_chart(trials), run_id))
    return curves


def capacity_chart(trials: pd.DataFrame) -> alt.LayerChart:
    limit_ms, last = trials["p99_limit_ms"].iloc[0], trials.iloc[-1]
    trials = trials.assign(outcome=np.where(trials["problem"].isna(), "held", "did not hold"))
    # A trial without one success has no latency, and is drawn on the limit.
    trials = trials.assign(p99=trials["p99_ms"].fillna(limit_ms), p50=trials["p50_ms"])
    x = alt.X("offered_rps:Q", title="Requests a second, offered", axis=alt.Axis(tickCount=8))
    y = _latency_axis("ms:Q", pd.concat([trials["p50"], trials["p99"], pd.Series([limit_ms])]))
    base = alt.Chart(trials[["offered_rps", "p50", "p99", "outcome"]], width=WIDTH, height=300).encode(x=x)
    colours = alt.Color("percentile:N", title=None, scale=alt.Scale(domain=["p50", "p99"], range=[BLUE, ORANGE]))
    folded = base.transform_fold(["p50", "p99"], as_=["percentile", "ms"]).encode(y=y, color=colours)
    lines = folded.transform_aggregate(ms="median(ms)", groupby=["offered_rps", "percentile"]).mark_line()
    shapes = alt.Scale(domain=["held", "did not hold"], range=["circle", "triangle-up"])
    points = folded.mark_point(filled=True, size=55, opacity=1).encode(
        shape=alt.Shape("outcome:N", title=None, scale=shapes)
    )
    limit = alt.Chart(pd.DataFrame({"ms": [limit_ms]})).mark_rule(color=RED, strokeDash=[5, 4]).encode(y=y)
    layers, subtitle = [lines, points, limit], f"No rate was confirmed to hold a p99 of {limit_ms:g} ms (dashed)."
    if last["confirmation"] and pd.isna(last["problem"]):
        found = pd.DataFrame({"offered_rps": [last["offered_rps"]]})
        layers.append(alt.Chart(found).mark_rule(color=GREEN, size=2).encode(x=x))
        subtitle = f"{last['offered_rps']:,g} requests a second (green) hold a p99 of {limit_ms:g} ms (dashed)."
    return alt.LayerChart(layer=layers, title=alt.Title("Latency against rate", subtitle=[subtitle, OTHER_LIMITS]))


def _latency_axis(field: str, values: pd.Series) -> alt.Y:
    least, most = values.min(), values.max()
    if most < 10 * least:
        return alt.Y(field, title="ms", axis=alt.Axis(tickCount=5, format=NUMBERS))
    scale = alt.Scale(type="log", domain=[least / 1.3, most * 1.3], nice=False)
    steps = [1, 2, 5] if most < 1000 * least else [1]
    ticks = [step * 10.0**power for power in range(-3, 8) for step in steps]
    return alt.Y(field, title="ms (log scale)", scale=scale, axis=alt.Axis(values=ticks, format=NUMBERS))


def _time_axis(field: str, timeline: pd.DataFrame) -> alt.X:
    extent = [timeline["start_s"].min(), (timeline["start_s"] + timeline["length_s"]).max()]
    return alt.X(field, title="Seconds", scale=alt.Scale(domain=extent, nice=False), axis=alt.Axis(tickCount=10))


def _over_time(timeline: pd.DataFrame) -> alt.LayerChart:
    shown = ["p50", "p99", "max"]
    points = pd.DataFrame({name: timeline[f"{name}_ms"] for name in shown})
    points["at_s"] = timeline["start_s"] + timeline["length_s"] / 2
    lines = (
        alt.Chart(points, width=WIDTH, height=HEIGHT)
        .transform_fold([*reversed(shown)], as_=["statistic", "ms"])
        .mark_line(point=alt.OverlayMarkDef(size=12), strokeWidth=1.5)
        .encode(
            x=_time_axis("at_s:Q", timeline),
            y=_latency_axis("ms:Q", pd.concat([points["p50"], points["max"]])),
            color=alt.Color("statistic:N", title=None, scale=alt.Scale(domain=shown, range=[BLUE, ORANGE, GREY])),
        )
    )
    warm_up = pd.DataFrame({"at_s": [min(0, timeline["start_s"].min())], "until_s": [0]})
    shade = alt.Chart(warm_up).mark_rect(color=GREY, opacity=0.25).encode(x="at_s:Q", x2="until_s:Q")
    title = alt.Title("Latency over time", subtitle="By when each request was due. The shaded warm-up is not measured.")
    return alt.LayerChart(layer=[lines, shade], title=title)


def _failures(timeline: pd.DataFrame) -> alt.Chart:
    bars = timeline[["start_s", "failed"]].assign(end_s=timeline["start_s"] + timeline["length_s"])
    y = alt.Y("failed:Q", title="Requests", axis=alt.Axis(tickCount=min(3, int(bars["failed"].max()))))
    chart: alt.Chart = alt.Chart(bars, width=WIDTH, height=60, title="Failures").mark_rect(color=RED)
    return chart.encode(x=_time_axis("start_s:Q", timeline), x2="end_s:Q", y=y, y2=alt.datum(0))


def _distribution(latencies: pd.DataFrame) -> alt.Chart:
    """Each step to the right is another nine, which gives the tail room."""
    latencies = latencies.assign(request=latencies["request"].fillna("all"))
    totals = latencies.groupby("request")["requests"].sum().nlargest(MOST_REQUESTS_DRAWN)
    curves = []
    for name, total in totals.items():
        buckets = latencies[latencies["request"] == name].sort_values("latency_ms")
        nines = np.linspace(0, np.log10(max(total, 2)), 120)
        ranks = np.ceil(total * (1 - 10**-nines) + 1e-6)
        times = buckets["latency_ms"].to_numpy()[np.searchsorted(buckets["requests"].cumsum().to_numpy(), ranks)]
        curves.append(pd.DataFrame({"request": name, "nines": nines, "ms": times}))
    points = pd.concat(curves)
    labels = "format(100 - 100 * pow(10, -datum.value), '.9~g') + ' %'"
    ticks = [0, np.log10(2), *range(1, 10)]
    x = alt.X("nines:Q", title="Percentile", scale=alt.Scale(nice=False), axis=alt.Axis(values=ticks, labelExpr=labels))
    colour = alt.Color("request:N", title=None, legend=alt.Legend() if len(totals) > 1 else None)
    left_out = latencies["request"].nunique() > len(totals)
    subtitle = f"The {len(totals)} most frequent kinds of request." if left_out else f"{totals.sum():,} requests."
    title = alt.Title("Latency distribution", subtitle=subtitle)
    chart: alt.Chart = alt.Chart(points, width=WIDTH, height=HEIGHT, title=title).mark_line()
    return chart.encode(x=x, y=_latency_axis("ms:Q", points["ms"]), color=colour)
