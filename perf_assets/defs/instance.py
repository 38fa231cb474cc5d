"""The Dagster instance that commands and the UI share."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import dagster as dg

from perf_assets.store import Store
from perf_assets.store.files import locked, staged, write_atomically
from perf_assets.text import file_stem

SQLITE_BUSY_TIMEOUT_S = 30


def instance_home(store: Store) -> Path:
    """`DAGSTER_HOME` where it is set, as for any Dagster tool; else a home inside the data folder."""
    if chosen := os.environ.get("DAGSTER_HOME"):
        return Path(chosen)
    store.create()
    home = _plain_name(store.root) / store.layout.dagster.name
    if not home.exists():
        # Dagster creates its databases table by table, and never finishes one that it was stopped in.
        with staged(home, alone=True) as draft:
            draft.mkdir()
            dg.DagsterInstance.local_temp(str(draft)).dispose()
    if not (home / "dagster.yaml").exists():
        write_atomically(home / "dagster.yaml", files("perf_assets.defs").joinpath("instance.yaml").read_text())
    return home


def _plain_name(folder: Path) -> Path:
    """`folder`, or a link to it where Dagster would misread its name.

    It globs for dagster.yaml, so under `runs [old]` it finds none and turns telemetry on. Its databases go by URL.
    """
    if not re.search(r"[*?[%]", str(folder)):
        return folder
    alias = Path.home() / ".cache" / "perf-assets" / file_stem(str(folder))
    with staged(alias) as link:
        link.symlink_to(folder)
    return alias


@contextmanager
def open_instance(store: Store) -> Iterator[dg.DagsterInstance]:
    # A command's output belongs to its terminal.
    no_capture = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
    # Two processes that create Dagster's SQLite files at once collide.
    with locked(store.layout.lock("instance")):
        instance = dg.DagsterInstance.local_temp(str(instance_home(store)), overrides={"compute_logs": no_capture})
        instance.get_runs(limit=1)
    with instance:
        yield instance


@contextmanager
def reused_connections() -> Iterator[None]:
    """Dagster opens its SQLite files and compiles its SQL anew for each event, which is a third of a short run."""
    import sqlalchemy
    from dagster._core.storage.event_log.sqlite import sqlite_event_log
    from dagster._core.storage.runs.sqlite import sqlite_run_storage

    engines: dict[str, sqlalchemy.Engine] = {}

    def create_engine(url: str, **_: object) -> sqlalchemy.Engine:
        if url not in engines:
            engines[url] = sqlalchemy.create_engine(url, connect_args={"timeout": SQLITE_BUSY_TIMEOUT_S})
            vars(engines[url])["dispose"] = lambda: None
        return engines[url]

    originals = {module: vars(module)["create_engine"] for module in (sqlite_event_log, sqlite_run_storage)}
    try:
        for module in originals:
            vars(module)["create_engine"] = create_engine
        yield
    finally:
        for module, original in originals.items():
            vars(module)["create_engine"] = original
        for engine in engines.values():
            engine.pool.dispose()
