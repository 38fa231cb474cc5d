"""Colours, axes and labels. Each palette runs through distinct lightnesses, so that it also reads in grey."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Style:
    colour: str
    dash: tuple[float, float] = (1, 0)
    is_dark: bool = False
    """Whether text on it must be white."""
    line_colour: str | None = None
    """For a colour that is too pale for a thin line. Lines are told apart in grey by their dashes."""


Palette = Mapping[str, Style]
"""The series, in the order in which they are stacked and listed."""

OUTCOME_STYLES: Palette = {
    "FINISH": Style("#00805e", (12, 2), is_dark=True),
    "KILL": Style("#9fd4f5", line_colour="#2c8fd1"),
    "FAIL": Style("#7f1d00", (1.5, 1.5), is_dark=True),
    "EVICT": Style("#eb9100", (3.5, 2)),
    "LOST": Style("#120a1f", (8, 4), is_dark=True),
    "NONE": Style("#efefef", (1, 3), line_colour="#888888"),
}
TIER_STYLES: Palette = {
    "production": Style("#0b2a5b"),
    "mid": Style("#b8430a", (6, 2)),
    "batch": Style("#1fae8c", (3, 2)),
    "free": Style("#ecbc3d", (1.5, 1.5), line_colour="#b88700"),
    "unknown": Style("#dedede", (1, 3), line_colour="#888888"),
}
FIRST, SECOND, THIRD = Style("#0b4f8a"), Style("#e08600", (4, 2)), Style("#00916b")

SHORT_NUMBER = "format(datum.value, abs(datum.value) >= 1000 ? '~s' : '~r')"


@dataclass(frozen=True)
class Axis:
    title: str
    log: bool = False
    percent: bool = False
    whole: bool = False
    """For an x axis: whether it counts things, so that ticks fall on whole numbers."""
    domain: tuple[float, float] | None = None

    def encoding(self, field: str, ticks: int, values: Sequence[float] = ()) -> dict[str, Any]:
        """With about so many ticks. A `whole` or `log` axis needs the `values` that are drawn."""
        if self.whole:
            # Vega's tickMinStep lets halves through. No more ticks than the span has steps does not.
            span = self.domain or values
            ticks = max(1, min(ticks, int(max(span) - min(span))))
        scale: dict[str, Any] = {"type": "log", "nice": True} if self.log else {"nice": ticks}
        if self.domain:
            scale |= {"domain": self.domain, "nice": False}
        axis: dict[str, Any] = {
            "title": self.title or None,
            "tickCount": ticks,
            "labelExpr": "format(datum.value * 100, '~r') + '%'" if self.percent else SHORT_NUMBER,
        }
        if self.log:
            powers = {10.0**power for power in range(-12, 13)}
            # A scale over one power of ten has no extent, and would put every tick at its middle.
            axis["values"] = sorted(set(values) if len(set(values)) == 1 and set(values) < powers else powers)
            del axis["tickCount"]
        return {"field": field, "type": "quantitative", "scale": scale, "axis": axis}


def short(number: float, digits: int = 2) -> str:
    """Such as 950, 1.2k, 34k, 5.6M."""
    rounded = float(f"{number:.3g}" if 99.5 <= number < 999.5 else f"{number:.{digits}g}")
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return f"{rounded / size:g}{suffix}"
    return f"{rounded:g}" if rounded >= 0.01 or not rounded else "<.01"
