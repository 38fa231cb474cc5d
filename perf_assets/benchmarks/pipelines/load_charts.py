"""The engine under load, drawn from frames of `pipeline_loads`, `pipeline_servers` and `pipeline_runs` rows."""

import math

import altair as alt
import pandas as pd

from perf_assets.benchmarks.pipelines.charts import CLOCKS, PHASE_COLOURS, colour
from perf_assets.benchmarks.pipelines.metrics import PHASE_WORDS
from perf_assets.benchmarks.pipelines.sweep import saturation_sentence
from perf_assets.charts import GREY, RED

PANEL_WIDTH, PANEL_HEIGHT = 215, 170
STRIP_WIDTH, STRIP_HEIGHT = 680, 62
MOST_POINTS = 2000
SERVER_FIGURES = {
    "cpu_cores": "CPU cores",
    "memory_mb": "memory, MB",
    "queue_depth": "queue depth",
    "request_latency_ms": "latency, ms",
}


def whole_numbers(most: float) -> alt.Axis:
    """For counts. Vega may halve a step of 1 unless there are no more ticks than whole numbers."""
    return alt.Axis(format=",d", tickMinStep=1, tickCount=max(min(int(most), 4), 1))


def load_chart(loads: pd.DataFrame) -> alt.HConcatChart:
    """Runs a minute, overhead, and the critical path's phases, at each level of one sweep."""
    is_rate = loads["rate"].notna().any()
    loads = loads.assign(load=loads["rate" if is_rate else "concurrency"].astype(float)).sort_values("load")
    rows = loads.astype(object).where(loads.notna(), None).to_dict("records")
    x = alt.X("load:O", title="arrivals a minute" if is_rate else "runs at a time", axis=alt.Axis(labelAngle=0))

    def line(column: str, title: str, unit: str) -> alt.LayerChart:
        points = loads[["load", column, "is_saturated"]].dropna()
        base = alt.Chart(points, width=PANEL_WIDTH, height=PANEL_HEIGHT).encode(x, alt.Y(f"{column}:Q", title=unit))
        saturated = base.transform_filter("datum.is_saturated").mark_point(size=150, color=RED, strokeWidth=2)
        return alt.LayerChart(layer=[base.mark_line(point=True), saturated], title=title)

    words = {f"critical_{phase}_s": each for phase, each in PHASE_WORDS.items()}
    phases = loads[["load", *words]].rename(columns=words).melt("load", var_name="phase", value_name="s").dropna()
    phases["order"] = phases["phase"].map(list(PHASE_COLOURS).index)
    legend = colour("phase", PHASE_COLOURS, phases["phase"]).legend(orient="bottom")
    stacked = alt.Chart(phases, title="Critical path", width=PANEL_WIDTH, height=PANEL_HEIGHT).mark_bar()
    clocks = "; ".join(CLOCKS[clock] for clock in loads["clock"].unique())
    return alt.HConcatChart(
        hconcat=[
            line("runs_per_minute", "Throughput", "runs a minute"),
            line("overhead_s", "Overhead", "seconds per run"),
            stacked.encode(x, alt.Y("s:Q", title="seconds per run"), legend, alt.Order("order:Q")),
        ],
        title=alt.Title(
            saturation_sentence([{str(key): value for key, value in row.items()} for row in rows]),
            subtitle=f"Saturated levels are circled. {clocks}.",
        ),
        spacing=18,
    )


def server_chart(servers: pd.DataFrame, runs: pd.DataFrame) -> alt.VConcatChart:
    """The runs under way and each run's overhead, above the servers' figures, on the client's clock."""
    began = servers["sampled_at"].min()
    servers = servers.assign(seconds=(servers["sampled_at"] - began).dt.total_seconds())
    starts = (pd.to_datetime(runs["submitted_at"], utc=True) - began).dt.total_seconds()
    ends = starts + runs["submit_s"].fillna(0) + runs["wait_s"]
    changes = pd.concat([pd.Series(0, [0.0]), pd.Series(1, starts.dropna()), pd.Series(-1, ends.dropna())])
    under_way = changes.groupby(level=0).sum().cumsum().rename_axis("seconds").reset_index(name="runs")
    overheads = pd.DataFrame({"seconds": ends, "s": runs["watch_overhead_s"].fillna(runs["overhead_s"])}).dropna()
    span = alt.Scale(domain=[0, max(servers["seconds"].max(), under_way["seconds"].max(), 1)], nice=False)

    def strip(rows: pd.DataFrame) -> alt.Chart:
        chart = alt.Chart(_peaks(rows), width=STRIP_WIDTH, height=STRIP_HEIGHT)
        return chart.encode(alt.X("seconds:Q", scale=span, title=None))

    count = alt.Y("runs:Q", title="runs", axis=whole_numbers(under_way["runs"].max()))
    strips = [
        strip(under_way).mark_area(interpolate="step-after", color=GREY).encode(count),
        strip(overheads).mark_point(size=14, color="#555", filled=True).encode(alt.Y("s:Q", title="overhead, s")),
    ]
    for column, title in SERVER_FIGURES.items():
        if servers[column].notna().any():
            axis = whole_numbers(servers[column].max()) if column == "queue_depth" else alt.Axis(tickCount=3)
            lines = strip(servers[["seconds", "server", column]]).mark_line(point=alt.OverlayMarkDef(size=10))
            strips.append(lines.encode(alt.Y(f"{column}:Q", title=title, axis=axis), alt.Color("server:N", title=None)))
    strips[-1] = strips[-1].encode(alt.X("seconds:Q", scale=span, title="seconds since the first reading"))
    return alt.VConcatChart(vconcat=strips, title="The servers while the pipelines ran", spacing=8)


def _peaks(rows: pd.DataFrame) -> pd.DataFrame:
    """At most about `MOST_POINTS` rows: for each server, the greatest of every few in a row."""
    if len(rows) <= MOST_POINTS:
        return rows
    servers = ["server"] if "server" in rows else []
    ordered = rows.sort_values([*servers, "seconds"], ignore_index=True)
    bins = ordered.assign(bin=ordered.index // math.ceil(len(rows) / MOST_POINTS))
    return bins.groupby([*servers, "bin"]).max().reset_index().drop(columns="bin")
