"""Charts of one run's rows of `benchmark_samples`. They hold summaries, so their size does not grow with the run."""

import altair as alt
import pandas as pd

from perf_assets.benchmarks.model import TIME_UNITS
from perf_assets.charts import BLUE, GREY, ORANGE, RED, SKY

QUANTILES = {"min": 0, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p90": 0.9, "p99": 0.99, "max": 1}
MOST_ROWS = 60
WIDTH = 440


def run_chart(samples: pd.DataFrame) -> alt.VConcatChart | None:
    """One panel for each unit: distributions for times, spreads for the rest. None if no call succeeded."""
    summaries = _summaries(samples).items()
    panels = [(_distributions if unit in TIME_UNITS else _spreads)(cases, unit) for unit, cases in summaries]
    own_legends = alt.Resolve(scale=alt.ScaleResolveMap(color="independent", shape="independent"))
    return alt.VConcatChart(vconcat=panels, spacing=28, resolve=own_legends) if panels else None


def tick_count(wanted: int, unit: str, highest: float) -> int:
    """Few enough that a count's ticks from zero are whole numbers, which `tickMinStep` does not ensure."""
    return min(wanted, max(1, int(highest))) if unit == "count" else wanted


def _summaries(samples: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By unit, one row for each case that has a value, in the order of the run."""
    summaries = {}
    for unit, rows in samples.groupby(samples["unit"].fillna(""), sort=False):
        values = rows.groupby("name", sort=False)["value"]
        cases = pd.DataFrame({label: values.quantile(share) for label, share in QUANTILES.items()})
        cases = cases.assign(mean=values.mean(), std=values.std(ddof=0), failed=values.size() - values.count())
        failed = cases["failed"].items()
        cases["case"] = [f"{name} ({count:,} failed)" if count else str(name) for name, count in failed]
        if len(cases := cases.dropna()):
            summaries[str(unit)] = cases.reset_index(drop=True)
    return summaries


def _rows(cases: pd.DataFrame, title: str, legend: str) -> tuple[alt.Chart, alt.Title]:
    shown = cases.head(MOST_ROWS)
    subtitle = legend if len(cases) <= MOST_ROWS else f"{legend} The first {MOST_ROWS} of {len(cases):,} cases."
    y = alt.Y("case:N", sort=list(shown["case"]), title=None, axis=alt.Axis(labelLimit=400, ticks=False))
    return alt.Chart(shown, width=WIDTH, height=alt.Step(18)).encode(y=y), alt.Title(title, subtitle=subtitle)


def _distributions(cases: pd.DataFrame, unit: str) -> alt.LayerChart:
    rows, title = _rows(cases, "Latency", "The line runs from least to most; the box holds the middle half.")
    least, most = cases["min"].min(), cases["max"].max()
    logarithmic = least > 0 and most > 30 * least
    scale = alt.Scale(type="log", domain=[least / 1.3, most * 1.3], nice=False) if logarithmic else alt.Scale(zero=True)
    axis = alt.Axis(title=f"{unit} (log scale)" if logarithmic else unit, tickCount=6, format=",.6~g")
    marked = ["p50", "p90", "p99"]
    percentiles = (
        rows.transform_fold([*marked], as_=["percentile", "value"])
        .mark_point(filled=True, opacity=1, size=42)
        .encode(
            x="value:Q",
            color=alt.Color("percentile:N", title=None, scale=alt.Scale(domain=marked, range=[BLUE, ORANGE, RED])),
            shape=alt.Shape("percentile:N", title=None, scale=alt.Scale(domain=marked)),
        )
    )
    extent = rows.mark_rule(color=GREY).encode(x=alt.X("min:Q", scale=scale, axis=axis), x2="max:Q")
    middle = rows.mark_bar(color=SKY, height=9).encode(x="p25:Q", x2="p75:Q")
    return alt.LayerChart(layer=[extent, middle, percentiles], title=title)


def _spreads(cases: pd.DataFrame, unit: str) -> alt.LayerChart:
    cases = cases.assign(low=cases["mean"] - cases["std"], high=cases["mean"] + cases["std"])
    rows, title = _rows(
        cases,
        "Throughput" if unit.endswith("/s") else "Level",
        "The dot is the mean; the box, one standard deviation either side; the line, least to most.",
    )
    axis = alt.Axis(title=unit, tickCount=tick_count(6, unit, cases["max"].max()))
    extent = rows.mark_rule(color=GREY).encode(x=alt.X("min:Q", axis=axis), x2="max:Q")
    deviation = rows.mark_bar(color=SKY, height=9).encode(x="low:Q", x2="high:Q")
    mean = rows.mark_point(filled=True, opacity=1, size=42, color=BLUE).encode(x="mean:Q")
    return alt.LayerChart(layer=[extent, deviation, mean], title=title)
