"""The look that all charts share, and their rendering, which needs no browser and no network.

Charts are rendered in a child process, because V8 aborts the process that it runs in when it cannot reserve memory.
"""

import json
import os
import pickle
import re
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

from perf_assets import renderer
from perf_assets.errors import RunFailedError

if TYPE_CHECKING:
    from altair import TopLevelMixin

Chart: TypeAlias = "TopLevelMixin | Mapping[str, Any]"
"""An Altair chart, or a Vega-Lite specification."""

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


class ChartError(RunFailedError):
    """A chart could not be drawn. Whoever has also made tables says so and goes on."""


def specification(chart: Chart) -> dict[str, Any]:
    """The Vega-Lite specification, with the theme under whatever the chart configures itself."""
    given = chart if isinstance(chart, Mapping) else chart.to_dict(validate=False)
    themed: dict[str, Any] = json.loads(_OBJECT_MEMBER.sub('"\\1\N{ZERO WIDTH SPACE}"', json.dumps(given)))
    config: dict[str, Any] = dict(THEME)
    for part, value in themed.get("config", {}).items():
        config[part] = config.get(part, {}) | value if isinstance(value, dict) else value
    return themed | {"config": config}


def warm_up() -> None:
    """Starts the renderer and returns at once. Call it before long work that ends in a chart."""
    _renderer.start()


def to_svg(chart: Chart) -> str:
    """Raises `ChartError`, as all rendering does. It only waits, so a thread can run it beside other work."""
    return str(_renderer.call("vegalite_to_svg", vl_spec=specification(chart), allowed_base_urls=[]))


def svg_to_png(svg: str, scale: float = 1, ppi: float = 72) -> bytes:
    """A unit of the SVG is `scale` points, each of `ppi` / 72 pixels."""
    return bytes(_renderer.call("svg_to_png", svg=svg, scale=scale, ppi=ppi))


def svg_to_pdf(svg: str) -> bytes:
    """Vector graphics with the fonts embedded. A unit of the SVG is a point."""
    return bytes(_renderer.call("svg_to_pdf", svg=svg))


def javascript_bundle() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script, for pages that work offline."""
    return str(_renderer.call("javascript_bundle"))


class _Renderer:
    """The child process. It starts on first use, again after it has died, and ends when its input is closed."""

    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.RLock()

    def start(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                # -P keeps the script's folder, this package, off the module path.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", renderer.__file__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            return self._process

    def call(self, function: str, **arguments: Any) -> Any:
        with self._lock:
            try:
                result = self._exchange(self.start(), (function, arguments))
            except (EOFError, OSError, pickle.UnpicklingError):
                raise ChartError(
                    "The chart was not drawn: its renderer could not run. It reserves about 70 GB of address space, "
                    "though it uses little memory, so lift any `ulimit -v`."
                ) from None
        if isinstance(result, ValueError):
            cause = " ".join(str(result).split("\n    at ")[0].split())
            raise ChartError(f"The chart was not drawn. {cause}")
        return result

    @staticmethod
    def _exchange(process: subprocess.Popen[bytes], request: object) -> Any:
        assert process.stdin
        assert process.stdout
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except BaseException:
            # Also after Ctrl-C: the next call would otherwise get this one's answer.
            process.kill()
            process.wait()
            with suppress(OSError):
                process.stdin.close()
            raise


_renderer = _Renderer()
