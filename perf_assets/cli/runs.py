"""Runs jobs in this process, in the instance that the UI shows."""

import sqlite3
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from typing import Any, TextIO

import dagster as dg
from pydantic import ValidationError
from sqlalchemy.exc import DBAPIError, IntegrityError

from perf_assets.catalog import open_store
from perf_assets.definitions import defs
from perf_assets.defs.instance import open_instance
from perf_assets.defs.orphans import fail_orphaned_runs, process_tag
from perf_assets.defs.sqlite_caches import sqlite_caches
from perf_assets.defs.store import REFRESHES
from perf_assets.errors import BadInputError, RunFailedError

# Messages reach the terminal through the package's logger; Dagster's event log is for the UI.
QUIET = {"console": {"config": {"log_level": "CRITICAL"}}}


def run_job(
    name: str,
    config: Mapping[str, Mapping[str, Any]] | None = None,
    *,
    resources: Mapping[str, Mapping[str, Any]] | None = None,
    partition: str | None = None,
    only: Sequence[str] | None = None,
    run_id: str | None = None,
) -> dg.ExecuteInProcessResult:
    """Runs a job, or `only` some of its assets, with `config` by asset and `resources` settings by resource."""
    job = defs.resolve_job_def(name)
    run_config = {
        "ops": {asset: {"config": dict(values)} for asset, values in (config or {}).items()},
        "resources": {resource: {"config": dict(values)} for resource, values in (resources or {}).items()},
        "loggers": QUIET,
    }
    store = open_store()
    with _as_messages(), sqlite_caches(), open_instance(store) as instance:
        fail_orphaned_runs(instance)
        if partition is not None and isinstance(job.partitions_def, dg.DynamicPartitionsDefinition):
            with suppress(IntegrityError):  # Another command added it in the same moment.
                instance.add_dynamic_partitions(str(job.partitions_def.name), [partition])
        result = job.execute_in_process(
            run_config,
            instance,
            partition_key=partition,
            asset_selection=[dg.AssetKey(asset) for asset in only] if only else None,
            tags=process_tag(),
            run_id=run_id,
        )
    if REFRESHES.get():
        # The run did this as it ended, where Dagster only logs a failure.
        store.refresh()
    return result


class _WithoutDumps:
    """On a full disk, Dagster prints the whole SQL statement of each event that it cannot store, and then raises."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return len(text) if text.startswith("Exception while writing logger call") else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def _as_messages() -> Iterator[None]:
    """Takes errors out of Dagster's wrapping."""
    try:
        try:
            with redirect_stderr(_WithoutDumps(sys.stderr)):
                yield
        except dg.DagsterUserCodeExecutionError as error:
            raise error.user_exception from None
    except dg.DagsterInvalidConfigError as error:
        raise BadInputError(" ".join(problem.message for problem in error.errors)) from None
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}." for problem in error.errors())
        raise BadInputError(" ".join(problems)) from None
    except (DBAPIError, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        raise RunFailedError(f"Dagster cannot keep its history of runs: {cause}. Is the disk full?") from None
