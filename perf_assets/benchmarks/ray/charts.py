"""The chart of a `serve-controller` run."""

import altair as alt
import pandas as pd

from perf_assets.benchmarks.charts import tick_count
from perf_assets.charts import SKY


def health_by_replicas(samples: pd.DataFrame) -> alt.ConcatChart | None:
    """Each health metric's mean and range against the replica target. None if no target was sampled."""
    parts = samples["name"].str.extract(r"^controller_(?P<metric>.+)_(?P<replicas>\d+)_replicas$")
    rows = parts.assign(value=samples["value"], unit=samples["unit"]).dropna().astype({"replicas": int})
    panels = []
    for metric, sampled in rows.groupby("metric", sort=False):
        levels = sampled.groupby("replicas")["value"].agg(["mean", "min", "max"]).reset_index()
        base = alt.Chart(levels, width=190, height=100).encode(
            x=alt.X("replicas:O", axis=alt.Axis(labelAngle=0, labelOverlap=True))
        )
        ticks = tick_count(4, sampled["unit"].iloc[0], levels["max"].max())
        extent = base.mark_rule(color=SKY, strokeWidth=3).encode(
            y=alt.Y("min:Q", axis=alt.Axis(title=None, tickCount=ticks, format=",.6~g", minExtent=44)),
            y2="max:Q",
        )
        mean = base.mark_line(point=True).encode(y="mean:Q")
        panels.append(alt.LayerChart(layer=[extent, mean], title=alt.Title(str(metric), fontSize=11)))
    title = alt.Title("Controller health by replica target", subtitle="Means, and bars from least to most.")
    return alt.ConcatChart(concat=panels, columns=3, title=title) if panels else None
