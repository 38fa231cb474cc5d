"""Arranges panels as one Vega-Lite specification, for a screen or for the columns of a paper."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import TYPE_CHECKING

from perf_assets import charts
from perf_assets.errors import BadInputError
from perf_assets.traces.plots.panels import (
    CHARACTER_WIDTH,
    Frame,
    Grid,
    HourlyLines,
    Lines,
    Panel,
    Point,
    Specification,
)
from perf_assets.traces.plots.styles import Style

if TYPE_CHECKING:
    import altair as alt

# In font sizes.
AXIS_WIDTH = 4.6
GAP = 1.2
LEAST_PLOT_WIDTH = 9.5
LEAST_PLOT_HEIGHT = 10.5
MOST_PLOT_HEIGHT = 16


@dataclass(frozen=True)
class Size:
    width: float
    """Pixels on a screen, points on paper."""
    font_size: float

    @property
    def most_columns(self) -> int:
        return max(1, int((self.width / self.font_size + GAP) // (AXIS_WIDTH + LEAST_PLOT_WIDTH + GAP)))

    def columns_for(self, panels: int) -> int:
        return _even_columns(panels, self.most_columns)

    def plot_width(self, columns: int, narrower_by: float) -> float:
        return (self.width - narrower_by + GAP * self.font_size) / columns - (AXIS_WIDTH + GAP) * self.font_size

    def plot_height(self, width: float) -> float:
        return min(max(0.62 * width, LEAST_PLOT_HEIGHT * self.font_size), MOST_PLOT_HEIGHT * self.font_size)


SCREEN = Size(880, 11)
"""Fits the UI's dialog in a window of 1280 pixels."""
COLUMNS = {1: Size(240, 7), 2: Size(504, 7.5)}
"""Of ACM's and USENIX's two-column pages; IEEE's are 5 % wider."""


def size_of(columns: int | None = None, width_pt: float | None = None, *, plain: bool = False) -> Size:
    """For a screen, unless a width is given or the chart is `plain`."""
    if columns not in (None, *COLUMNS):
        raise BadInputError(
            f"A figure spans 1 or 2 columns, not {columns}. For another size, give its width in points."
        )
    if width_pt:
        return replace(COLUMNS[columns or (1 if width_pt < 350 else 2)], width=width_pt)
    return COLUMNS[columns or 2] if columns or plain else SCREEN


@dataclass(frozen=True)
class Drawing:
    """A chart before it has a size."""

    title: str
    notes: Sequence[str]
    """What it shows and what it rests on, in sentences."""
    grids: Mapping[str, Grid]
    """The same panels for each cell, or set of cells, by its label."""
    tables: Mapping[str, Sequence[Point]]
    """The numbers behind it, by caption."""

    @property
    def caption(self) -> str:
        return " ".join([f"{self.title}.", *self.notes])

    def only(self, letters: Sequence[str]) -> "Drawing":
        """With only these panels, which are lettered row by row."""
        lettered = {label: dict(zip(ascii_lowercase, _flat(grid), strict=False)) for label, grid in self.grids.items()}
        known = next(iter(lettered.values()))
        if unknown := [letter for letter in letters if letter not in known]:
            listed = "; ".join(f"{letter}: {panel.title}" for letter, panel in known.items())
            raise BadInputError(f"There is no panel {unknown[0]!r}. The panels are {listed}.")
        return replace(self, grids={label: [[of[letter] for letter in letters]] for label, of in lettered.items()})

    def specification(self, size: Size = SCREEN, *, plain: bool = False, narrower_by: float = 0) -> Specification:
        """A `plain` one has no title and no notes."""
        sections = self._sections(size)
        columns = max(columns for columns, _ in sections)
        font = size.font_size
        width = size.plot_width(columns, narrower_by)
        panels = [panel for _, section in sections for panel in section]
        frame = Frame(width, size.plot_height(width), font, *_series_encodings(panels, size))
        shared = {"scale": {"y": "shared" if len(self.grids) > 1 else "independent"}, "axis": {"y": "independent"}}
        rows = [
            {"concat": [_framed(panel, frame) for panel in section], "columns": columns, "resolve": shared}
            for columns, section in sections
        ]
        chart = {"vconcat": rows, "padding": 1, "config": fonts(font)}
        return chart if plain else chart | {"title": heading(self.title, self.notes, size)}

    def svg(self, size: Size = SCREEN, *, plain: bool = False) -> str:
        """Of the size's width, to a point: labels stick out by amounts that only a first rendering shows."""
        svg = charts.to_svg(self.specification(size, plain=plain))
        excess = svg_width(svg) - size.width
        if size is SCREEN or -1 <= excess <= 0:
            return svg
        return charts.to_svg(self.specification(size, plain=plain, narrower_by=excess))

    def _sections(self, size: Size) -> list[tuple[int, list[Panel]]]:
        """Each a number of columns and its panels: one cell's whole grid, or one panel of every cell."""
        if len(self.grids) > 1:
            columns = size.columns_for(len(self.grids))
            return [
                (
                    columns,
                    [
                        replace(panel, title=f"{label}: {panel.title}")
                        for label, panel in zip(self.grids, alike, strict=True)
                    ],
                )
                for alike in zip(*map(_flat, self.grids.values()), strict=True)
            ]
        (grid,) = self.grids.values()
        if len(grid[0]) <= size.most_columns:
            return [(len(grid[0]), _flat(grid))]
        if 1 < len(grid) <= size.most_columns:
            return [(len(grid), _flat(list(zip(*grid, strict=True))))]
        return [(size.columns_for(len(_flat(grid))), _flat(grid))]


def notes_of(caption: str, coverage: Mapping[str, Sequence[str]]) -> list[str]:
    """The caption, then what each cell rests on; under its label if there are several."""
    if len(coverage) == 1:
        return [caption, *next(iter(coverage.values()))]
    return [caption, *(f"{label}: {' '.join(sentences)}" for label, sentences in coverage.items())]


def heading(title: str, notes: Sequence[str], size: Size) -> Specification:
    """A Vega-Lite title, with the notes under it, broken into lines that fit."""
    characters = int(size.width / size.font_size / CHARACTER_WIDTH)
    return {
        "text": textwrap.wrap(title, int(characters / 1.35), max_lines=3),
        "subtitle": [line for note in notes for line in textwrap.wrap(note, characters)],
        "fontSize": 1.35 * size.font_size,
        "subtitleFontSize": size.font_size,
        "anchor": "start",
        "frame": "bounds",
        "offset": size.font_size,
    }


def svg_width(svg: str) -> float:
    return float(re.findall(r'<svg [^>]*?\bwidth="([\d.]+)"', svg)[0])


def as_altair(specification: Specification) -> "alt.TopLevelMixin":
    import altair as alt

    kind = alt.VConcatChart if "vconcat" in specification else alt.ConcatChart
    return kind.from_dict(charts.specification(specification), validate=False)


def _flat(grid: Grid) -> list[Panel]:
    return [panel for row in grid for panel in row]


def _even_columns(panels: int, most: int) -> int:
    """The fewest columns that need no more rows than `most` do."""
    rows = -(-panels // most)
    return -(-panels // rows)


def _framed(panel: Panel, frame: Frame) -> Specification:
    characters = int((frame.width / frame.font_size + 1) / CHARACTER_WIDTH)
    title = {"text": textwrap.wrap(panel.title, characters, max_lines=3), "frame": "group"}
    return panel.specification(frame) | {"title": title, "width": frame.width, "height": frame.height}


def _series_encodings(panels: Sequence[Panel], size: Size) -> tuple[Specification, Specification]:
    """Colour and dash, with one legend that lists the series which are drawn."""
    drawn = {point.get("series") for panel in panels for point in panel.points}
    styles: dict[str, Style] = {
        name: style for panel in panels for name, style in panel.palette.items() if name in drawn
    }
    has_lines = any(isinstance(panel, Lines | HourlyLines) for panel in panels)
    symbol = 2.2 if has_lines else 0.9
    needed = sum(len(name) * 0.66 + symbol + 1.2 for name in styles) * size.font_size
    legend = {
        "title": None,
        "columns": _even_columns(max(len(styles), 1), max(1, int(len(styles) * size.width / max(needed, 1)))),
        "symbolSize": (symbol * size.font_size) ** 2,
        "symbolType": "stroke" if has_lines else "square",
        "symbolStrokeWidth": size.font_size / 6 if has_lines else 0.25,
        "clipHeight": 1.2 * size.font_size,
    }
    series = {"field": "series", "type": "nominal", "legend": legend}
    colours = {
        "domain": list(styles),
        "range": [(has_lines and style.line_colour) or style.colour for style in styles.values()],
    }
    dashes = {"domain": list(styles), "range": [style.dash for style in styles.values()]}
    return series | {"scale": colours}, series | {"scale": dashes}


def fonts(font: float) -> Specification:
    """A Vega-Lite config in which text, strokes and gaps go with this font size."""
    text = {"labelFontSize": font, "titleFontSize": font}
    strokes = {"tickSize": font / 3, "gridWidth": font / 14, "domainWidth": font / 14, "tickWidth": font / 14}
    return {
        "axis": text | strokes | {"labelPadding": font / 5, "titlePadding": font / 3, "labelSeparation": font / 3},
        "axisY": {"minExtent": (AXIS_WIDTH - 1.4) * font, "labelOverlap": True},
        "axisX": {"labelFlush": True, "labelOverlap": True},
        "legend": text | {"offset": font / 2, "columnPadding": 0.8 * font, "labelOffset": font / 3, "rowPadding": 0},
        "title": {"fontSize": font, "offset": font / 3, "anchor": "start"},
        "header": text,
        "concat": {"spacing": GAP * font},
    }
