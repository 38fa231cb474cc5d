"""Every table of the platform, and the way into a data folder from Python."""

from pathlib import Path

from perf_assets import settings
from perf_assets.benchmarks import tables as benchmarks
from perf_assets.benchmarks.ab import tables as ab
from perf_assets.benchmarks.http import tables as http
from perf_assets.benchmarks.pipelines import tables as pipelines
from perf_assets.history import tables as history
from perf_assets.history.importers import tables as imports
from perf_assets.store import LINEAGE, Store
from perf_assets.study import tables as study
from perf_assets.traces import tables as traces

TABLES = (
    *traces.TABLES,
    *study.TABLES,
    *benchmarks.TABLES,
    *http.TABLES,
    *ab.TABLES,
    *pipelines.TABLES,
    *imports.TABLES,
    *history.TABLES,
    LINEAGE,
)


def open_store(folder: Path | str | None = None) -> Store:
    """The store in `folder`; by default in `PERF_ASSETS_DATA`, else in `./data`."""
    return Store(settings.local_folder(folder, "The data folder") if folder else settings.data_folder(), TABLES)
