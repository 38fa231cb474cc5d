"""Charts as files."""

import logging
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from perf_assets import charts
from perf_assets.errors import BadInputError
from perf_assets.store.files import remove, write_atomically
from perf_assets.text import file_stem
from perf_assets.traces.plots.layout import SCREEN, Drawing, Size, svg_width

if TYPE_CHECKING:
    from jinja2 import Template

log = logging.getLogger(__name__)

FORMATS = (".pdf", ".png", ".svg", ".html")
MOST_PAGE_ROWS = 2000
PRINT_PPI = 600


def format_of(output: Path) -> str:
    if output.suffix.lower() not in FORMATS:
        raise BadInputError(f"{output} does not say which format is wanted. End its name in {', '.join(FORMATS)}.")
    return output.suffix.lower()


def write(drawing: Drawing, output: Path, size: Size = SCREEN, *, plain: bool = False) -> list[Path]:
    """Writes the format of the suffix, and for a `plain` chart `NAME.caption.txt` beside it. Returns the files."""
    suffix = format_of(output)
    svg = drawing.svg(size, plain=plain)
    if size is not SCREEN and (width := svg_width(svg)) > size.width + 1:
        log.warning("The chart is %.0f points wide, not %.0f. Give it fewer or narrower panels.", width, size.width)
    content: str | bytes
    if suffix == ".pdf":
        content = charts.svg_to_pdf(svg)
    elif suffix == ".png":
        content = charts.svg_to_png(svg, ppi=144 if size is SCREEN else PRINT_PPI)
    elif suffix == ".html":
        content = page(drawing, svg)
    else:
        # Without a unit, a viewer would take the points for pixels.
        content = svg if size is SCREEN else in_points(svg)
    written = {output: content}
    if plain:
        written[output.with_suffix(".caption.txt")] = drawing.caption + "\n"
    for path, data in written.items():
        write_atomically(path.resolve(), data)
    return list(written)


def save(drawing: Drawing, folder: Path, name: str) -> str:
    """Writes `name`.svg, and an offline page with the chart's rows. Returns the SVG."""
    svg = drawing.svg()
    write_atomically(svg_file(folder, name).with_suffix(".html"), page(drawing, svg))
    write_atomically(svg_file(folder, name), svg)
    return svg


def svg_file(folder: Path, name: str) -> Path:
    return folder / f"{file_stem(name)}.svg"


def remove_charts(folder: Path, name: str) -> None:
    """Call it before the rows change, so that a saved chart is always of the present ones."""
    remove(svg_file(folder, name))
    remove(svg_file(folder, name).with_suffix(".html"))


def in_points(svg: str) -> str:
    return re.sub(r'\b(width|height)="([\d.]+)"', r'\1="\2pt"', svg, count=2)


def page(drawing: Drawing, svg: str) -> str:
    return _template().render(title=drawing.title, svg=svg, tables=drawing.tables, most_rows=MOST_PAGE_ROWS)


@cache
def _template() -> "Template":
    import jinja2

    pages = jinja2.Environment(loader=jinja2.PackageLoader("perf_assets.traces.plots", "."), autoescape=True)
    pages.filters["shown"] = _shown
    return pages.get_template("page.html")


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.6g}" if abs(value) < 1e6 else f"{value:,.0f}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)
