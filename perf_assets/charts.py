"""The look that all charts share, and their rendering, which needs no browser and no network."""

import json
import re
from typing import TYPE_CHECKING, Any

import vl_convert

if TYPE_CHECKING:
    from altair import TopLevelMixin as Chart

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
GREY = "#b4b4b4"

THEME = {
    "background": "white",
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "axis": {"gridColor": "#ececec", "domainColor": "#888", "tickColor": "#888", "titleFontWeight": "normal"},
    "title": {"anchor": "start", "subtitleColor": "#555"},
    "legend": {"orient": "top"},
    "mark": {"color": BLUE},
    "range": {"category": [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]},
}

# Vega looks strings up in plain objects, and so fails on these names unless they are changed a little.
_OBJECT_MEMBER = re.compile(
    r'"(constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(?:Locale)?String|valueOf|__\w+__)"'
)


def specification(chart: "Chart") -> dict[str, Any]:
    """The themed Vega-Lite specification."""
    text = _OBJECT_MEMBER.sub('"\\1\N{ZERO WIDTH SPACE}"', json.dumps(chart.to_dict(validate=False)))
    return dict(json.loads(text), config=THEME)


def to_svg(chart: "Chart") -> str:
    return vl_convert.vegalite_to_svg(specification(chart), allowed_base_urls=[])


def svg_to_png(svg: str, scale: float = 1) -> bytes:
    return vl_convert.svg_to_png(svg, scale=scale)
