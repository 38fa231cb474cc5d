"""The Dagster instance that commands and the UI share."""

import glob
import os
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
    home = store.root / "dagster"
    if not (home / "dagster.yaml").exists():
        write_atomically(home / "dagster.yaml", files("perf_assets.defs").joinpath("instance.yaml").read_text())
    return _plain_alias(home) if glob.has_magic(str(home)) else home


def _plain_alias(home: Path) -> Path:
    # Dagster globs for dagster.yaml. Under a name like `runs [old]` it finds none, and turns telemetry on.
    alias = Path.home() / ".cache" / "perf-assets" / file_stem(str(home))
    with staged(alias) as link:
        link.symlink_to(home)
    return alias


@contextmanager
def open_instance(store: Store) -> Iterator[dg.DagsterInstance]:
    # A command's output belongs to its terminal.
    no_capture = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
    # Two processes that create Dagster's SQLite files at once collide.
    with locked(store.root / "locks" / "instance"):
        instance = dg.DagsterInstance.local_temp(str(instance_home(store)), overrides={"compute_logs": no_capture})
        instance.get_runs(limit=1)
    with instance:
        yield instance
