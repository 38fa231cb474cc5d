"""Which cells a chart shows: those named, where a year stands for its real cells together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from perf_assets.errors import BadInputError
from perf_assets.store import Store
from perf_assets.text import as_stored
from perf_assets.traces.all_cells import all_cells
from perf_assets.traces.coverage import year_of
from perf_assets.traces.files import published_files

YEARS = ("2011", "2019")


@dataclass(frozen=True)
class Selected:
    """Cells that are drawn as one."""

    label: str
    cells: Sequence[str]
    is_year: bool = False
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The year's other cells, each with the reason."""

    def notes(self, sentences: Mapping[str, Sequence[str]]) -> list[str]:
        """What it rests on, given that of each cell."""
        if not self.is_year:
            return list(sentences[self.cells[0]])
        included = [f"Cell {cell}: {' '.join(sentences[cell])}" for cell in self.cells]
        return included + [f"Cell {cell} is left out: {reason}." for cell, reason in self.left_out.items()]


def select_cells(store: Store, table: str, available: Sequence[str], names: Sequence[str]) -> list[Selected]:
    """`available` are the cells that have the table. Without `names`, each of them is selected."""
    command = {"figure8_machine_utilization": "trace --machine-utilization"}.get(table, "study")
    way_out = f"Run `perf-assets {'trace' if table in ('figure8', 'figure8_slices') else command}` first."
    if not available:
        raise BadInputError(f"No cell has {table} yet. {way_out}")
    selected = []
    for name in dict.fromkeys(as_stored(name, available) for name in names or available):
        if name in available:
            selected.append(Selected(name, [name]))
        elif name in YEARS:
            selected.append(_year(store, table, available, name))
        else:
            raise BadInputError(f"Cell {name!r} has no {table}; those that do are: {', '.join(available)}. {way_out}")
    return selected


def _year(store: Store, table: str, available: Sequence[str], year: str) -> Selected:
    of_year = [cell for cell, files in published_files(store).items() if str(year_of(files)) == year]
    reasons = {cell: f"it has no {table} yet" for cell in of_year if cell not in available} | all_cells(store).left_out
    left_out = {cell: reasons[cell] for cell in of_year if cell in reasons}
    selected = Selected(year, [cell for cell in of_year if cell not in left_out], True, left_out)
    if not selected.cells:
        raise BadInputError(" ".join([f"No real cell of {year} has {table}.", *selected.notes({})]))
    return selected
