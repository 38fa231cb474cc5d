"""The chart of a user's query: their Vega-Lite file, given the query's rows."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from perf_assets.errors import BadInputError
from perf_assets.study.queries import read_text
from perf_assets.traces.plots.layout import SCREEN, Drawing, Size, fonts, heading
from perf_assets.traces.plots.panels import Specification

TOP_LEVEL_ONLY = ("$schema", "config", "datasets", "background", "padding", "autosize", "params")


@dataclass(frozen=True)
class OwnDrawing(Drawing):
    """One copy of the chart for each of `tables`."""

    chart: Specification = field(default_factory=dict)

    def only(self, letters: Sequence[str]) -> Drawing:
        raise BadInputError("The chart of your own query has no panels to choose from. Edit its Vega-Lite file.")

    def specification(self, size: Size = SCREEN, *, plain: bool = False, narrower_by: float = 0) -> Specification:
        columns = size.columns_for(len(self.tables))
        width = size.plot_width(columns, narrower_by)
        view = {key: value for key, value in self.chart.items() if key not in (*TOP_LEVEL_ONLY, "title")}
        if "mark" in view or "layer" in view:
            fitted = {"width": width, "height": size.plot_height(width)}
            is_faceted = {"row", "column", "facet"} & set(view.get("encoding", {}))
            view = view if is_faceted else view | fitted
        copies = [
            view | {"data": {"values": rows}} | ({"title": label} if len(self.tables) > 1 else {})
            for label, rows in self.tables.items()
        ]
        shared = {key: self.chart[key] for key in ("datasets", "background", "params") if key in self.chart}
        config = fonts(size.font_size) | self.chart.get("config", {})
        chart = shared | {"concat": copies, "columns": columns, "padding": 1, "config": config}
        return chart if plain else chart | {"title": heading(self.title, self.notes, size)}


def read_chart(path: Path, columns: Collection[str]) -> Specification:
    """Refuses a field that is not among the query's `columns`, for which Vega would draw nothing, in silence."""
    try:
        chart = json.loads(read_text(path))
    except (BadInputError, ValueError, RecursionError) as error:
        raise BadInputError(f"analyses/{path.name} is no Vega-Lite file. {error}") from None
    if not isinstance(chart, dict) or not all(isinstance(chart.get(key, {}), dict) for key in ("config", "encoding")):
        raise BadInputError(
            f"analyses/{path.name} is no Vega-Lite file: it, its config and its encoding must be objects."
        )
    text = json.dumps(chart | {"data": None}, ensure_ascii=False)
    makes_fields = re.search(r'"transform":|"data": \{', text)
    if not makes_fields and (unknown := set(re.findall(r'"field": "([\w ]+)"', text)) - set(columns)):
        raise BadInputError(
            f"analyses/{path.name} draws the field {min(unknown)!r}, but the query's columns are {', '.join(columns)}."
        )
    return chart


def own_title(chart: Specification) -> str | None:
    title = chart.get("title")
    text = title.get("text") if isinstance(title, dict) else title
    return " ".join(map(str, text)) if isinstance(text, list) else str(text) if text else None
