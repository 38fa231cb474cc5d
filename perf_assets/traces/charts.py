"""Figure 8 as a chart, and as files."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import altair as alt
import jinja2

from perf_assets import charts
from perf_assets.store.files import remove, write_atomically
from perf_assets.text import file_stem
from perf_assets.traces.codes import OUTCOMES
from perf_assets.traces.edges import bucket_labels
from perf_assets.traces.figures import Figure

COLOURS = {
    "EVICT": charts.ORANGE,
    "FAIL": charts.RED,
    "FINISH": charts.GREEN,
    "KILL": charts.SKY,
    "LOST": charts.PURPLE,
    "NONE": charts.GREY,
}
MEASURES = {
    "request": "Task's request (of the largest machine)",
    "reservation": "Machine's reservation (of its capacity)",
    "utilization": "Task's usage (of the largest machine)",
    "machine_utilization": "Machine's usage (of its capacity)",
}
RESOURCES = {"cpu": "CPU", "memory": "Memory"}
BUCKET_WIDTH = 50
PANEL_HEIGHT = 200
LEAST_LABELLED_SHARE = 0.06


def outcome_bars(figure: Figure) -> alt.FacetChart:
    """A panel for each measure and resource: the outcomes' shares of each bucket, labelled with their counts."""
    measures = [MEASURES[measure] for measure in figure.coverage.measure_edges]
    bucket = alt.X("range:N", sort=alt.EncodingSortField("bucket", "min"), title=None, axis=alt.Axis(labelAngle=0))
    share = alt.Y(
        "low:Q",
        title="Share of observations",
        scale=alt.Scale(domain=[0, 1.09], nice=False),
        axis=alt.Axis(format="%", values=[0, 0.25, 0.5, 0.75, 1]),
    )
    colour = alt.Color("outcome:N", title=None, scale=alt.Scale(domain=list(COLOURS), range=list(COLOURS.values())))
    bars = alt.Chart(mark=alt.MarkDef("bar", stroke="white", strokeWidth=0.4))
    labels = alt.Chart(mark=alt.MarkDef("text", fontSize=9.5, color="#111"))
    panel = alt.layer(
        bars.encode(x=bucket, y=share, y2="high:Q", color=colour),
        labels.encode(x=bucket, y="middle:Q", text="label:N"),
        data={"values": list(_marks(figure))},
        width=_panel_width(figure),
        height=PANEL_HEIGHT,
    )
    header = alt.Header(labelFontSize=12, labelFontWeight="bold")
    subtitle = [
        line
        for sentence in figure.coverage.sentences()
        for line in textwrap.wrap(sentence, 160 if len(measures) > 1 else 110)
    ]
    chart: alt.FacetChart = panel.facet(
        row=alt.Row("resource:N", title=None, header=header),
        column=alt.Column("measure:N", sort=measures, title=None, header=header),
        title=alt.Title(textwrap.shorten(figure.title, 120), subtitle=subtitle, fontSize=15, offset=10),
    ).resolve_scale(x="independent")
    return chart


def _panel_width(figure: Figure) -> int:
    """Room for every bucket's label, and for the title above a lone panel."""
    labels = [bucket_labels(edges) for edges in figure.coverage.measure_edges.values()]
    needed = max(len(panel) * max(BUCKET_WIDTH, 6 * max(map(len, panel))) for panel in labels)
    return max(needed, 500) if len(labels) == 1 else needed


def _marks(figure: Figure) -> Iterator[dict[str, Any]]:
    for measure, edges in figure.coverage.measure_edges.items():
        for resource, resource_name in RESOURCES.items():
            is_empty = not any(key[:2] == (measure, resource) for key in figure.counts)
            for bucket, label in enumerate(["no observations"] if is_empty else bucket_labels(edges)):
                place = {"measure": MEASURES[measure], "resource": resource_name, "bucket": bucket, "range": label}
                counts = {outcome: figure.counts[measure, resource, bucket, outcome] for outcome in OUTCOMES}
                total, low = sum(counts.values()), 0.0
                yield place | {"middle": 1.045, "label": f"n={_short(total)}"}
                for outcome, events in counts.items():
                    if events:
                        high = low + events / total
                        text = _short(events) if events / total >= LEAST_LABELLED_SHARE else ""
                        yield place | {
                            "outcome": outcome,
                            "low": low,
                            "high": high,
                            "middle": (low + high) / 2,
                            "label": text,
                        }
                        low = high


def _short(count: int) -> str:
    if count < 100_000:
        return f"{count:,}"
    return (
        f"{count / 1e3:.0f}k"
        if count < 999_500
        else f"{count / 1e6:.3g}M"
        if count < 999_500_000
        else f"{count / 1e9:.3g}G"
    )


def save(figure: Figure, folder: Path, name: str) -> str:
    """Writes the figure as `name`.svg, and as an offline page with its counts. Returns the SVG."""
    svg = charts.to_svg(outcome_bars(figure))
    pages = jinja2.Environment(loader=jinja2.PackageLoader("perf_assets.traces", "."), autoescape=True)
    page = pages.get_template("figure.html").render(figure=figure, svg=svg, outcomes=OUTCOMES, labels=bucket_labels)
    write_atomically(folder / f"{file_stem(name)}.svg", svg)
    write_atomically(folder / f"{file_stem(name)}.html", page)
    return svg


def save_sums(sums: Sequence[Figure], folder: Path) -> dict[str, str]:
    """As `save`, for the sums over cells, in place of all earlier ones. Returns each SVG by its name."""
    saved: dict[str, str] = {}
    for figure in sums:
        year = str(figure.coverage.year)
        earlier = sum(name.startswith(year) for name in saved)
        name = f"{year}-{earlier + 1}" if earlier else year
        saved[name] = save(figure, folder, name)
    for file in folder.glob("[0-9]*"):
        if file.stem not in saved:
            remove(file)
    return saved
