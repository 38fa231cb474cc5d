"""The charts of one `kfp-api` run, from its rows of `benchmark_samples`."""

import altair as alt
import numpy as np
import pandas as pd

from perf_assets.benchmarks.pipelines.charts import colour
from perf_assets.benchmarks.pipelines.load_charts import whole_numbers
from perf_assets.charts import BLUE, ORANGE, PURPLE, RED

WIDTH, HEIGHT = 205, 140
STATUS_COLOURS = {"succeeded": BLUE, "failed": RED, "timed_out": ORANGE, "cancelled": PURPLE}
BINS = 20


def api_charts(samples: pd.DataFrame) -> alt.ConcatChart:
    """Create, get and delete latency, run durations and final states; then latency against load and history."""
    measured = samples.dropna(subset="value")
    sweep = measured.join(measured["name"].str.extract(r"^(?P<call>\w+)_c(?P<size>\d+)_latency$")).dropna(subset="call")
    history = measured.join(measured["name"].str.extract(r"history_(?P<size>\d+)_latency$")).dropna(subset="size")
    sweep, history = sweep.astype({"size": int}), history.astype({"size": int}).assign(call="list_runs")
    least = sweep[sweep["size"] == sweep["size"].min()]

    def latency(call: str) -> alt.Chart:
        values = least.loc[least["call"] == f"{call}_run", "value"]
        return _histogram(values, f"{call.title()} run latency", f"ms, {least['size'].min()} at a time", "calls")

    panels = [
        latency("create"),
        latency("get"),
        latency("delete"),
        _histogram(measured.loc[measured["name"] == "run_duration", "value"], "Run durations", "s", "runs"),
        _final_states(measured),
        _growth(sweep, "Latency under load", "calls at a time"),
        *([_growth(history, "List latency as history grows", "runs in the experiment")] if len(history) else []),
    ]
    return alt.ConcatChart(concat=panels, columns=3, spacing=20, resolve={"scale": {"color": "independent"}})


def _histogram(values: "pd.Series[float]", title: str, unit: str, counted: str) -> alt.Chart:
    counts, edges = np.histogram(values, BINS)
    bars = pd.DataFrame({"low": edges[:-1], "high": edges[1:], "count": counts})
    chart: alt.Chart = (
        alt.Chart(bars, title=title, width=WIDTH, height=HEIGHT)
        .mark_bar()
        .encode(
            alt.X("low:Q", bin="binned", title=unit, axis=alt.Axis(tickCount=4, format=".3~r")),
            alt.X2("high:Q"),
            alt.Y("count:Q", title=counted, axis=whole_numbers(counts.max())),
        )
    )
    return chart


def _final_states(measured: pd.DataFrame) -> alt.Chart:
    counts = measured[measured["name"].str.startswith("runs_")]
    states = pd.DataFrame({"state": counts["name"].str.removeprefix("runs_"), "runs": counts["value"]})
    chart: alt.Chart = (
        alt.Chart(states, title="Final states", width=WIDTH, height=HEIGHT)
        .mark_bar()
        .encode(
            alt.X("state:N", title=None, sort=None, axis=alt.Axis(labelAngle=0, labelFontSize=9)),
            alt.Y("runs:Q", axis=whole_numbers(max(states["runs"], default=0))),
            colour("state", STATUS_COLOURS, states["state"]).legend(None),
        )
    )
    return chart


def _growth(samples: pd.DataFrame, title: str, size: str) -> alt.LayerChart:
    values = samples.groupby(["call", "size"])["value"]
    points = pd.DataFrame({"p50": values.median(), "p95": values.quantile(0.95)}).reset_index()
    base = alt.Chart(points, width=WIDTH, height=HEIGHT).encode(
        alt.X("size:O", title=size, axis=alt.Axis(labelAngle=0)),
        alt.Color("call:N", title=None, legend=alt.Legend(orient="bottom", columns=2)),
    )
    return alt.LayerChart(
        layer=[
            base.mark_line(point=True).encode(alt.Y("p50:Q", title="ms")),
            base.mark_line(strokeDash=[3, 3], strokeWidth=1).encode(alt.Y("p95:Q")),
        ],
        title=alt.Title(title, subtitle="Median; dashed, p95"),
    )
