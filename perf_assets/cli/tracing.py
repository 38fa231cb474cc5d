"""Brings one cell up to date for the `trace` command. Dagster is loaded only if there is something to do."""

import importlib
import logging
import os
import sys
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from perf_assets import settings
from perf_assets.store import Provenance, Store, Table
from perf_assets.store.files import locked, write_atomically
from perf_assets.text import file_stem
from perf_assets.traces.cells import pending, read_cell
from perf_assets.traces.engine import LocalEngine
from perf_assets.traces.figures import is_current, update_figure
from perf_assets.traces.files import CellFolder, published_files, remarks
from perf_assets.traces.sources import Sources
from perf_assets.traces.tables import FIGURE8, TRACE_FILES

log = logging.getLogger(__name__)

# The work asks for the interpreter's lock only briefly, and by default waits 5 ms each time behind the imports.
SWITCH_INTERVAL_S = 2e-4


@dataclass(frozen=True)
class Request:
    sources: Sources
    files: Mapping[str, Any]
    """The config of `trace_files`, which says the same as `sources`."""
    edges: Mapping[Table, Mapping[str, list[float] | None]]
    """The figures to count, each with the edges that were given."""
    resources: Mapping[str, Mapping[str, Any]]


def update_cell(store: Store, cell: str, request: Request) -> bool:
    """Reads, counts and draws what is out of date. False if pruning left no file, and the cell was forgotten."""
    known = published_files(store, cell)[cell]
    changes = pending(CellFolder(store.root.resolve(), cell), request.sources, known)
    if known and not changes.files and request.files["prune"]:
        forget(store, cell)
        return False

    # A run that was killed may have published its counts, and neither drawn them nor told Dagster.
    finished = store.layout.cache / "traced" / file_stem(cell)
    is_shown = finished.exists() and finished.read_bytes() == _state(store, cell, request)
    if is_shown and not changes and all(is_current(store, table, cell, e) for table, e in request.edges.items()):
        log.info("Cell %s is up to date.", cell)
        for remark in remarks(known):
            log.warning("%s", remark)
        return True

    run_id = str(uuid.uuid4())
    if _is_local(request):
        _work_while_dagster_loads(store, cell, request, run_id)
    from perf_assets.cli.runs import run_job

    config = {TRACE_FILES.name: request.files}
    for table, edges in request.edges.items():
        config[table.name] = {f"{name}_edges" if table is FIGURE8 else "edges": edges[name] for name in edges}
    only = [*config, "figure8_all_cells"]
    run_job("trace", config, resources=request.resources, partition=cell, only=only, run_id=run_id)
    write_atomically(finished, _state(store, cell, request))
    return True


def forget(store: Store, cell: str) -> None:
    from perf_assets.cli.runs import run_job

    run_job("forget_cell", {"cell_to_forget": {"cell": cell}})
    if store.layout.report.exists():
        run_job("write_report")


def _state(store: Store, cell: str, request: Request) -> bytes:
    """The cell's publications, and which of the files that a run makes from them are there."""
    publications = [store.publication(table.name, cell) for table in (TRACE_FILES, *request.edges)]
    charts = [sorted((store.layout.charts / table.name).glob(f"{file_stem(cell)}.*")) for table in request.edges]
    has_sums = any((store.layout.charts / "figure8_all_cells").glob("*"))
    return repr((publications, charts, has_sums, store.database.exists())).encode()


def _is_local(request: Request) -> bool:
    name = request.resources["trace_engine"]["engine"] or settings.variable("PERF_ASSETS_ENGINE") or "local"
    return name.lower() == "local" and not any(request.resources["spark"].values())


def _work_while_dagster_loads(store: Store, cell: str, request: Request, run_id: str) -> None:
    """Does the work of the run `run_id` ahead of it. Its assets then find their rows current, and draw them."""
    options = request.resources["trace_engine"]
    engine, spill = LocalEngine(options["memory_limit_mb"]), options["spill_folder"]
    waiting = "Waiting for a benchmark to finish: nothing else runs beside one."
    with locked(store.machine_lock, shared=True, waiting=waiting), _loading_dagster(store):
        read_cell(store, Provenance(TRACE_FILES.name, cell, run_id), request.sources, engine)
        for table, edges in request.edges.items():
            update_figure(store, table, Provenance(table.name, cell, run_id), engine, edges, spill)


@contextmanager
def _loading_dagster(store: Store) -> Iterator[None]:
    from perf_assets import charts

    charts.warm_up()
    # Arrow's allocator reads this as it loads. By default it gives back pages that the next shard then faults in again.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "10000")
    # Two threads that enter one package at once can find it half loaded, so the reader's libraries come first.
    importlib.import_module("perf_assets.traces.reading.shards")
    loading = threading.Thread(target=_load_dagster, args=[store])
    usual = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    loading.start()
    try:
        yield
    finally:
        loading.join()
        sys.setswitchinterval(usual)


def _load_dagster(store: Store) -> None:
    """Does what every run begins with. The run meets any failure again, and reports it."""
    with suppress(Exception):
        importlib.import_module("perf_assets.cli.runs")
        from perf_assets.definitions import defs
        from perf_assets.defs.instance import instance_home

        defs.resolve_job_def("trace")
        with locked(store.layout.lock("instance")):
            instance_home(store)
        importlib.import_module("perf_assets.traces.charts")
