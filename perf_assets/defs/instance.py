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
