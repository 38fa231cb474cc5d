"""Caches that Dagster's SQLite storage lacks. Without them, its bookkeeping is most of a short run.

It reads its 89 migration scripts again for each database, and compiles its SQL again for each event. It offers no
setting for either, so this replaces the two functions, which the pin on Dagster's minor version keeps in place.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy
from alembic.config import Config
from alembic.script import ScriptDirectory
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from dagster._core.storage.runs.sqlite import sqlite_run_storage


@contextmanager
def sqlite_caches() -> Iterator[None]:
    read_scripts = ScriptDirectory.from_config
    scripts: dict[str | None, ScriptDirectory] = {}
    engines: dict[str, sqlalchemy.Engine] = {}

    def from_config(config: Config) -> ScriptDirectory:
        if config.config_file_name not in scripts:
            scripts[config.config_file_name] = read_scripts(config)
        return scripts[config.config_file_name]

    def create_engine(url: str, **options: Any) -> sqlalchemy.Engine:
        if url not in engines:
            engines[url] = sqlalchemy.create_engine(url, **options)
        return engines[url]

    with (
        _replaced(ScriptDirectory, "from_config", staticmethod(from_config)),
        _replaced(sqlite_event_log, "create_engine", create_engine),
        _replaced(sqlite_run_storage, "create_engine", create_engine),
    ):
        yield


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = vars(owner)[name]
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)
