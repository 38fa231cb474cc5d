"""Keeps a run on disk while it is measured, so that no way of stopping loses a finished case."""

import logging
import os
import platform
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import perf_assets
from perf_assets.benchmarks.model import Measurement, Run
from perf_assets.benchmarks.summaries import table_rows
from perf_assets.errors import PerfAssetsError, RunFailedError
from perf_assets.store import Provenance, Published, Rows, Store, Table

log = logging.getLogger(__name__)

UNFINISHED = "Unfinished: the run is still going, or its process was killed."


class Recorder:
    """What a suite reports to. It fills in `run.revision`, `environment` and `versions` as it learns them."""

    published: Published

    def __init__(self, store: Store, provenance: Provenance, run: Run) -> None:
        self.run = run
        self.other_tables: dict[Table, Rows] = {}
        """Rows that a suite publishes along with the run."""
        self._store = store
        self._provenance = provenance

    def add(self, *measurements: Measurement) -> None:
        self.run.measurements += measurements
        self.save()

    def skip(self, case: str, reason: str) -> None:
        self.run.skipped[case] = reason
        self.save()

    def save(self) -> None:
        run = self.run if self.run.finished_at else replace(self.run, error=UNFINISHED)
        provenance = replace(
            self._provenance,
            partition=run.run_id,
            settings=run.parameters,
            inputs={**run.versions, **self._provenance.inputs},
        )
        self.published = self._store.publish(provenance, table_rows([run]) | self.other_tables)


@contextmanager
def recording(
    store: Store, provenance: Provenance, suite: str, revision: str | None, parameters: Mapping[str, Any]
) -> Iterator[Recorder]:
    """Records the block as one run. It fails if the block raises, sets `run.error`, or has a case that only failed."""
    now = datetime.now(UTC)
    run = Run(
        f"{suite}-{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}",
        suite,
        revision or "",
        started_at=now,
        parameters=dict(parameters),
        versions={"perf-assets": perf_assets.__version__, "python": platform.python_version()},
        load_average=os.getloadavg()[0],
    )
    recorder = Recorder(store, provenance, run)
    cpu_before = time.process_time()
    try:
        yield recorder
        run.error = run.error or _failed_case(run)
    except BaseException as error:
        run.error = _reason(error)
        _finish(recorder, cpu_before)
        if run.measurements:
            log.info("The finished cases are kept as run %s", run.run_id)
        raise
    _finish(recorder, cpu_before)
    if run.error:
        raise RunFailedError(f"{run.run_id} failed: {run.error}")


def _finish(recorder: Recorder, cpu_before: float) -> None:
    run = recorder.run
    run.finished_at = datetime.now(UTC)
    run.revision = run.revision or "unknown"
    if run.client_cpu_s is None:
        run.client_cpu_s = time.process_time() - cpu_before
    recorder.save()


def _failed_case(run: Run) -> str | None:
    failed = (case for case in run.measurements if case.errors and not case.values)
    return next((f"Every call of {case.name} failed: {case.errors[0]}" for case in failed), None)


def _reason(error: BaseException) -> str:
    if not isinstance(error, Exception):
        return "Interrupted."
    return str(error) if isinstance(error, PerfAssetsError) else f"{type(error).__name__}: {error}"
