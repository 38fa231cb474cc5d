"""Figure 8 as a chart, and as files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from perf_assets.store.files import remove
from perf_assets.traces.codes import OUTCOMES
from perf_assets.traces.edges import bucket_labels
from perf_assets.traces.figures import Figure
from perf_assets.traces.plots import files
from perf_assets.traces.plots.layout import Drawing, as_altair, notes_of
from perf_assets.traces.plots.panels import Grid, Point, Shares
from perf_assets.traces.plots.styles import OUTCOME_STYLES, Axis

if TYPE_CHECKING:
    import altair as alt

MEASURES = {
    "request": ("Task's {} request", "Of the largest machine"),
    "reservation": ("Machine's {} reservation", "Of its capacity"),
    "utilization": ("Task's {} usage", "Of the largest machine"),
    "machine_utilization": ("Machine's {} usage", "Of its capacity"),
}
"""A panel's title, and that of its x axis."""
RESOURCES = {"cpu": "CPU", "memory": "memory"}
CAPTION = "Each bar divides the observations of its bucket by the task's outcome; their number stands above it."


def outcome_bars(figure: Figure) -> "alt.TopLevelMixin":
    """A panel for each measure and resource: the outcomes' shares of each bucket, labelled with their counts."""
    return as_altair(drawing_of(figure).specification())


def drawing_of(figure: Figure) -> Drawing:
    return side_by_side(figure.title, {figure.coverage.cell: figure})


def side_by_side(title: str, figures: Mapping[str, Figure]) -> Drawing:
    """`figures` are by their labels."""
    tables = {
        f"Observations by {measure.replace('_', ' ')}{f' in {label}' * (len(figures) > 1)}": _rows(figure, measure)
        for label, figure in figures.items()
        for measure in figure.coverage.measure_edges
    }
    notes = notes_of(CAPTION, {label: figure.coverage.sentences() for label, figure in figures.items()})
    if narrowed := next(iter(figures.values())).narrowed:
        title += f" ({narrowed})"
        notes.insert(1, "Reservation is still that of the whole machine, and what follows is about all observations.")
    return Drawing(title, notes, {label: _grid(figure) for label, figure in figures.items()}, tables)


def _grid(figure: Figure) -> Grid:
    measures = figure.coverage.measure_edges
    rows = [[_panel(figure, measure, resource) for measure in measures] for resource in RESOURCES]
    return rows if len(measures) > 1 else [[panel for (panel,) in rows]]


def _panel(figure: Figure, measure: str, resource: str) -> Shares:
    title, x_title = MEASURES[measure]
    points = [
        {"x": label, "series": outcome, "y": figure.counts[measure, resource, bucket, outcome]}
        for bucket, label in enumerate(bucket_labels(figure.coverage.measure_edges[measure]))
        for outcome in OUTCOMES
    ]
    y = Axis("Share of observations")
    return Shares(title.format(RESOURCES[resource]), points, Axis(x_title), y, OUTCOME_STYLES, "No observations")


def _rows(figure: Figure, measure: str) -> list[Point]:
    return [
        {"Resource": resource, "Bucket": label}
        | {outcome: figure.counts[measure, resource, bucket, outcome] for outcome in OUTCOMES}
        for resource in RESOURCES
        for bucket, label in enumerate(bucket_labels(figure.coverage.measure_edges[measure]))
    ]


def save(figure: Figure, folder: Path, name: str) -> str:
    """Writes the figure as `name`.svg, and as an offline page with its counts. Returns the SVG."""
    return files.save(drawing_of(figure), folder, name)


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
