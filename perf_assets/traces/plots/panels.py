"""The kinds of panel. Each turns its points into a Vega-Lite specification for a given size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from perf_assets.traces.plots.styles import FIRST, Axis, Palette, short

Specification = dict[str, Any]
Point = dict[str, Any]

CHARACTER_WIDTH = 0.55
"""Of the font size, for digits."""
SMALL = 0.87
"""The size of the numbers on marks, of the font size."""


@dataclass(frozen=True)
class Frame:
    """The plotting area of a panel, and the figure's encodings of `series`."""

    width: float
    height: float
    font_size: float
    colour: Specification
    dash: Specification

    def fits(self, labels: Sequence[str], font_size: float) -> bool:
        """Whether there is room for the labels side by side, each in an equal part of the width."""
        return max(map(len, labels)) * CHARACTER_WIDTH * font_size + 0.3 * font_size <= self.width / len(labels)

    def x(self, axis: Axis, points: Sequence[Point]) -> Specification:
        return axis.encoding("x", max(2, round(self.width / self.font_size / 5)), [point["x"] for point in points])

    def y(self, axis: Axis, name: str = "y", points: Sequence[Point] = ()) -> Specification:
        return axis.encoding(name, max(2, round(self.height / self.font_size / 3)), [point[name] for point in points])

    def categories(self, title: str, labels: Sequence[str]) -> Specification:
        is_crowded = self.width / len(labels) < 1.6 * self.font_size
        angle = 0 if self.fits(labels, self.font_size) else -90 if is_crowded else -40
        axis = {"title": title or None, "labelAngle": angle, "labelOverlap": angle == -90, "labelSeparation": 0}
        return {"field": "x", "type": "nominal", "scale": {"domain": labels, "paddingInner": 0.12}, "axis": axis}


@dataclass(frozen=True)
class Panel:
    title: str
    points: Sequence[Point]
    """Each has `x` and `y`, and with a palette `series`."""
    x: Axis
    y: Axis
    palette: Palette = field(default_factory=dict)
    if_empty: str = "No data"

    def specification(self, frame: Frame) -> Specification:
        if self._has_marks():
            return self._marks(frame)
        mark = {"type": "text", "color": "#555", "fontSize": frame.font_size, "lineBreak": "\n"}
        return {"data": {"values": [{}]}, "mark": mark, "encoding": {"text": {"value": self.if_empty}}}

    def shown(self) -> list[Point]:
        """The points without those that a logarithmic axis has no place for."""
        return [point for point in self.points if (point["x"] or not self.x.log) and (point["y"] or not self.y.log)]

    def _has_marks(self) -> bool:
        return bool(self.shown())

    def _marks(self, frame: Frame) -> Specification:
        raise NotImplementedError


Grid = Sequence[Sequence[Panel]]
"""Rows of panels, as they stand where there is room."""


class Shares(Panel):
    """A bar for each `x`, in their order, divided among the series by `y`, with the total above it.

    A point without a series only keeps the place of an empty bar.
    """

    def _has_marks(self) -> bool:
        return any(point["y"] for point in self.points)

    def _marks(self, frame: Frame) -> Specification:
        amounts: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for point in self.points:
            amounts[point["x"]][point["series"]] = point["y"]
        totals = {label: sum(parts.values()) for label, parts in amounts.items()}
        small = SMALL * frame.font_size
        written = next((form for form in (_in_full, short) if frame.fits([*map(form, totals.values())], small)), None)
        headroom = (1.5 if written else 2.8) * small
        x = frame.categories(self.x.title, list(amounts))
        y = frame.y(Axis(self.y.title, percent=True, domain=(0, frame.height / (frame.height - headroom))), "low")
        y["axis"]["values"] = [0, 0.5, 1] if frame.height < 12 * frame.font_size else [0, 0.25, 0.5, 0.75, 1]
        del y["axis"]["tickCount"]

        parts = [part for label, bar in amounts.items() for part in self._stacked(label, bar)]
        bars = {
            "data": {"values": parts},
            "mark": {"type": "bar", "stroke": "#444", "strokeWidth": 0.25},
            "encoding": {"x": x, "y": y, "y2": {"field": "high"}, "color": frame.colour},
        }
        encoding = {"x": x, "y": y | {"field": "at"}, "text": {"field": "text"}}
        above = [{"x": label, "at": 1, "text": (written or short)(total)} for label, total in totals.items()]
        layers = [bars, _labels_above(above, encoding, frame)]
        if written:
            tall = [part for part in parts if (part["high"] - part["low"]) * frame.height >= 1.5 * small]
            inside = [part | {"text": written(part["amount"])} for part in tall]
            mark = {"type": "text", "fontSize": small, "color": {"expr": "datum.ink"}}
            layers.append({"data": {"values": inside}, "mark": mark, "encoding": encoding})
        return {"layer": layers}

    def _stacked(self, label: str, amounts: dict[str, float]) -> Iterator[Point]:
        total, low = sum(amounts.values()), 0.0
        for series, style in self.palette.items():
            if amounts.get(series):
                high = low + amounts[series] / total
                text = {"at": (low + high) / 2, "ink": "#fff" if style.is_dark else "#111"}
                yield {"x": label, "series": series, "amount": amounts[series], "low": low, "high": high, **text}
                low = high


class Bars(Panel):
    """A bar of height `y` for each `x`, in their order, with its `total` above it."""

    def _marks(self, frame: Frame) -> Specification:
        labelled: list[Specification] = [point | {"text": short(point["total"])} for point in self.points]
        is_upright = frame.fits([point["text"] for point in labelled], SMALL * frame.font_size)
        headroom = (1.5 if is_upright else 2.8) * SMALL * frame.font_size
        top = max(point["y"] for point in labelled) * frame.height / (frame.height - headroom)
        x, y = frame.categories(self.x.title, [point["x"] for point in labelled]), frame.y(self.y)
        bars = {"mark": {"type": "bar", "color": FIRST.colour}, "encoding": {"x": x, "y": y}}
        # An invisible point keeps room for the labels, also on an axis that is shared with other cells.
        room = {"data": {"values": [{"y": top}]}, "mark": {"type": "point", "opacity": 0}, "encoding": {"y": y}}
        labels = _labels_above(labelled, {"x": x, "y": y, "text": {"field": "text"}}, frame)
        return {"data": {"values": labelled}, "layer": [bars, room, labels]}


@dataclass(frozen=True)
class Lines(Panel):
    """A line for each series."""

    interpolate: str = "linear"
    has_markers: bool = False

    def _marks(self, frame: Frame) -> Specification:
        lines = _lines(self, self.shown(), frame, self.interpolate)
        if not self.has_markers:
            return lines
        dot = {"type": "circle", "size": (frame.font_size / 3) ** 2, "opacity": 1}
        encoding = {channel: lines["encoding"][channel] for channel in ("x", "y", "color")}
        return {"data": lines.pop("data"), "layer": [lines, {"mark": dot, "encoding": encoding}]}


class HourlyLines(Panel):
    """Steps an hour wide. An hour without a point stays blank."""

    def _marks(self, frame: Frame) -> Specification:
        return _lines(self, _hourly_steps(self.shown()), frame, "step-after")


class HourlyAreas(Panel):
    """Stacked steps an hour wide. An hour without a point stays blank."""

    def _marks(self, frame: Frame) -> Specification:
        order = list(self.palette)
        heights: defaultdict[int, float] = defaultdict(float)
        stacked = []
        for point in sorted(self.points, key=lambda point: order.index(point["series"])):
            low = heights[point["x"]]
            heights[point["x"]] += point["y"]
            stacked.append(point | {"low": round(low, 6), "y": round(low + point["y"], 6)})
        steps = _hourly_steps(stacked)
        x = frame.x(self.x, steps)
        x["scale"]["nice"] = False
        y = frame.y(self.y) | {"stack": None}
        return {
            "data": {"values": steps},
            "mark": {"type": "area", "interpolate": "step-after", "opacity": 1},
            "encoding": {"x": x, "y": y, "y2": {"field": "low"}, "color": frame.colour, "detail": {"field": "run"}},
        }


class Bubbles(Panel):
    """A circle at each `x` and `y` whose area is its part of all `total`s, labelled with that total."""

    def _marks(self, frame: Frame) -> Specification:
        everything = sum(point["total"] for point in self.points)
        largest_area = frame.width * frame.height / 24
        circles = []
        for point in self.points:
            area = max(point["total"] / everything * largest_area, frame.font_size / 2)
            circles.append(point | {"area": area, "offset": area**0.5 / 2 + 2, "text": f"{point['total']:,}"})
        encoding = {"x": frame.x(self.x, circles), "y": frame.y(self.y)}
        circle = {"type": "circle", "color": FIRST.colour, "opacity": 0.6, "size": {"expr": "datum.area"}}
        text = {"type": "text", "fontSize": SMALL * frame.font_size, "align": "left", "dx": {"expr": "datum.offset"}}
        return {
            "layer": [
                {"data": {"values": circles}, "mark": circle, "encoding": encoding},
                {
                    "data": {"values": self._apart(circles, frame)},
                    "mark": text | {"color": "#111"},
                    "encoding": encoding | {"text": {"field": "text"}},
                },
            ]
        }

    def _apart(self, circles: list[Point], frame: Frame) -> list[Point]:
        """The circles whose labels would not run into that of a larger one."""
        assert self.x.domain
        assert self.y.domain
        least_x = 3 * frame.font_size / frame.width * self.x.domain[1]
        least_y = 0.8 * frame.font_size / frame.height * self.y.domain[1]
        kept: list[Point] = []
        for circle in sorted(circles, key=lambda circle: -circle["total"]):
            if all(abs(circle["x"] - k["x"]) > least_x or abs(circle["y"] - k["y"]) > least_y for k in kept):
                kept.append(circle)
        return kept


def _in_full(amount: float) -> str:
    return f"{amount:,.0f}" if 10 <= amount < 100_000 else short(amount, 3 if amount >= 10 else 2)


def _labels_above(labels: list[Point], encoding: Specification, frame: Frame) -> Specification:
    """One for each bar. They are turned where they do not fit side by side, and left out where not even so."""
    small = SMALL * frame.font_size
    is_upright = frame.fits([label["text"] for label in labels], small)
    placement = {"dy": -0.7 * small} if is_upright else {"angle": 270, "align": "left", "dx": 0.3 * small}
    return {
        "data": {"values": labels if frame.width / len(labels) >= 0.9 * small else []},
        "mark": {"type": "text", "fontSize": small, "color": "#333", **placement},
        "encoding": encoding,
    }


def _lines(panel: Panel, points: Sequence[Point], frame: Frame, interpolate: str) -> Specification:
    x = frame.x(panel.x, points)
    x["scale"]["nice"] = panel.x.log
    encoding = {"x": x, "y": frame.y(panel.y, "y", points), "color": frame.colour, "strokeDash": frame.dash}
    mark = {"type": "line", "interpolate": interpolate, "strokeWidth": frame.font_size / 7}
    return {"data": {"values": points}, "mark": mark, "encoding": encoding | {"detail": {"field": "run"}}}


def _hourly_steps(points: Sequence[Point]) -> list[Point]:
    """The points, numbered by their `run` of consecutive hours, and one more at the end of each run."""
    ordered = sorted(points, key=lambda point: (point["series"], point["x"]))
    steps = []
    runs = groupby(enumerate(ordered), lambda numbered: (numbered[1]["series"], numbered[1]["x"] - numbered[0]))
    for number, (_, run) in enumerate(runs):
        hours = [point | {"run": number} for _, point in run]
        steps += [*hours, hours[-1] | {"x": hours[-1]["x"] + 1}]
    return steps
