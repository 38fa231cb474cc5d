"""Keeps a run on disk while it is measured, so that no way of stopping loses a finished case."""

import gc
import logging
import os
import platform
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import perf_assets
from perf_assets.benchmarks.branches import ci_branch
from perf_assets.benchmarks.model import Measurement, Run
from perf_assets.benchmarks.summaries import table_rows
from perf_assets.errors import BadInputError, PerfAssetsError, RunFailedError
from perf_assets.store import Provenance, Published, Rows, Store, Table

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

PROBLEMS_SHOWN = 5


class Recorder:
    """What a suite reports to. The suite fills in `run.revision`, `environment` and `versions` as it learns them.

    Nothing is stored before the first `add`, `skip` or `save`.
    """

    def __init__(self, store: Store, provenance: Provenance | None, run: Run) -> None:
        self.store = store
        self.run = run
        self.other_tables: dict[Table, Rows] = {}
        """Rows that the suite publishes along with the run."""
        self.inputs = dict(provenance.inputs if provenance else {})
        """For lineage: each file or system that was read, with its hash or version."""
        self.problems: dict[str, Sequence[str]] = {}
        """What each check found."""
        self.published: Published | None = None
        self._provenance = provenance

    def add(self, *measurements: Measurement) -> None:
        self.run.measurements += measurements
        self.save()

    def skip(self, case: str, reason: str) -> None:
        self.run.skipped[case] = reason
        self.save()

    def check(self, name: str, problems: Sequence[str]) -> None:
        """Reports one of the suite's checks. Any problem fails the run."""
        self.problems[name] = problems
        if problems:
            self.run.error = f"The check {name} found: {'; '.join(problems[:PROBLEMS_SHOWN])}."

    def save(self) -> None:
        if self._provenance is None:
            return
        run = self.run
        provenance = replace(
            self._provenance, partition=run.run_id, settings=run.parameters, inputs=run.versions | self.inputs
        )
        self.published = self.store.publish(provenance, table_rows([run]) | self.other_tables)

    def frame(self, table: Table) -> "pd.DataFrame":
        """The run's rows of `table`, as last saved."""
        saved = self.published.tables if self.published else {}
        rows: pd.DataFrame = saved.get(table, table.conform([])).to_pandas()
        return rows


@contextmanager
def recording(
    store: Store,
    provenance: Provenance | None,
    suite: str,
    revision: str | None,
    parameters: Mapping[str, Any],
    branch: str | None = None,
    environment: str | None = None,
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
        branch=branch or ci_branch(),
        environment_name=environment,
        unfinished="running",
    )
    recorder = Recorder(store, provenance, run)
    # Searching all that was imported for garbage takes some 0.2 s, which could fall inside a timed call.
    gc.freeze()
    cpu_before = time.process_time()
    try:
        yield recorder
    except BaseException as error:
        if not isinstance(error, Exception):
            run.unfinished, run.error = "cancelled", None
        else:
            run.error = str(error) if isinstance(error, PerfAssetsError) else f"{type(error).__name__}: {error}"
        has_results = run.measurements or run.reported or recorder.other_tables
        if provenance and isinstance(error, BadInputError) and not has_results:
            # A mistake in the options is no failure of what is tested, and must not fail the gate.
            store.remove(provenance.asset, run.run_id)
            recorder.published = None
        elif recorder.published:
            _finish(recorder, cpu_before)
            if run.measurements:
                log.info("The finished cases are kept as run %s", run.run_id)
        raise
    run.error = run.error or _failed_case(run)
    _finish(recorder, cpu_before)
    if run.error:
        raise RunFailedError(f"{run.run_id} failed: {run.error}")


def _finish(recorder: Recorder, cpu_before: float) -> None:
    run = recorder.run
    run.finished_at = datetime.now(UTC)
    run.revision = run.revision or "unknown"
    if run.unfinished == "running":
        run.unfinished = None
    if run.client_cpu_s is None:
        run.client_cpu_s = time.process_time() - cpu_before
    recorder.save()


def _failed_case(run: Run) -> str | None:
    failed = (case for case in run.measurements if case.errors and not case.values)
    return next((f"Every call of {case.name} failed: {case.errors[0]}" for case in failed), None)
