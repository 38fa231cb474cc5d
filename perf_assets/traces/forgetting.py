"""Deletes all that was made from a cell's shards. The shards themselves are the user's, and stay."""

from typing import Any

from perf_assets.errors import BadInputError
from perf_assets.store import Store
from perf_assets.store.duck import dictionaries
from perf_assets.store.files import remove
from perf_assets.text import as_stored, file_stem
from perf_assets.traces.files import CellFolder, working_on
from perf_assets.traces.tables import TRACE_FILES

# Every table about traces has a `cell`, the study's and users' own analyses included.
_WRITES = """
SELECT DISTINCT partition, asset, table_name FROM lineage
WHERE table_name IN (SELECT table_name FROM information_schema.columns WHERE lower(column_name) = 'cell')
  AND partition <> ''
"""


def _writes(store: Store) -> list[dict[str, Any]]:
    # `store.query` would open only the tables that the query names.
    with store.connect() as connection:
        return dictionaries(connection.execute(_WRITES))


def stored_cells(store: Store) -> list[str]:
    return sorted({write["partition"] for write in _writes(store)})


def stored_name(store: Store, name: str) -> str:
    return as_stored(name, stored_cells(store))


def has_results(store: Store, cell: str) -> bool:
    """Parsed rows count too, which is all that a refused or stopped first run leaves."""
    return cell in stored_cells(store) or CellFolder(store.root, cell).parsed.exists()


def no_such_cell(store: Store, cell: str) -> BadInputError:
    return BadInputError(f"There is no cell {cell!r}. The cells are: {', '.join(stored_cells(store)) or 'none'}.")


def forget_cell(store: Store, cell: str) -> list[str]:
    """Removes the cell's rows, parsed rows and charts. Returns the tables that had rows of it."""
    with working_on(store, cell) as folder:
        writes = [write for write in _writes(store) if write["partition"] == cell]
        tables = sorted({write["table_name"] for write in writes})
        for chart in (chart for table in tables for chart in (store.layout.charts / table).glob("*")):
            if chart.stem == file_stem(cell):
                remove(chart)
        # The list of files goes last, so that a cell that is half forgotten can still be named.
        for asset in sorted({write["asset"] for write in writes}, key=lambda asset: asset == TRACE_FILES.name):
            store.remove(asset, cell)
        remove(folder.parsed)
    return tables
