"""Keeps each cell's study, and the user's own queries, up to what they read."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from perf_assets import inbox
from perf_assets.defs.store import StoreResource
from perf_assets.defs.traces.sensor import MOST_ATTEMPTS, UNFINISHED
from perf_assets.store import Store
from perf_assets.study.analyses import ANALYSES
from perf_assets.study.cells import code_version
from perf_assets.study.coverage import CellShards
from perf_assets.study.pending import is_pending, pending_analyses
from perf_assets.study.queries import Query, chart_file, find_queries, folder_state
from perf_assets.study.query_runs import query_provenance
from perf_assets.text import digest
from perf_assets.traces.files import published_files

STATE_TAG = "perf_assets/study"
UP_TO_DATE = "Every analysis is up to date."


@dataclass
class _Tick:
    instance: dg.DagsterInstance
    store: Store
    requests: list[dg.RunRequest] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def request(self, names: Sequence[str], cell: str, state: object, most_attempts: int) -> None:
        """Asks for a run, unless so many have not brought these tables past this `state` of their inputs."""
        publications = [self.store.publication(name, cell) for name in ("trace_files", *names)]
        key = digest(repr((names, cell, state, publications)))
        attempts = self.instance.get_runs_count(dg.RunsFilter(tags={STATE_TAG: key}))
        if attempts >= most_attempts:
            self.remarks.append(f"{', '.join(names)}{f' of {cell}' if cell else ''}: see the log of the last run.")
            return
        self.requests.append(
            dg.RunRequest(
                f"{key} {attempts}",
                # Without any, Dagster would fix the cell's edges as of now, and undo a change made in the meantime.
                run_config={"ops": {}},
                job_name="study" if cell else "queries",
                asset_selection=[dg.AssetKey(name) for name in names],
                partition_key=cell or None,
                tags={STATE_TAG: key},
            )
        )

    def request_queries(self, queries: Sequence[Query], cell: str, pending: Collection[str]) -> None:
        """Each in a run of its own, once nothing that it reads is `pending`."""
        unfinished = set(pending)
        for query in queries:
            if is_pending(self.store, query, cell):
                if not query.reads & unfinished:
                    chart = chart_file(self.store, query.name)
                    inputs = query_provenance(self.store, query, cell).inputs
                    # The same query on the same rows would only fail again.
                    self.request([query.name], cell, (inputs, chart and chart.stat().st_ctime_ns), most_attempts=1)
                unfinished.add(query.name)


def study_sensor(jobs: Sequence[Any], loaded: Sequence[Query], taken: Collection[str]) -> dg.SensorDefinition:
    """`loaded` are the queries that have assets."""
    assets = {(query.name, query.is_per_cell) for query in loaded}
    versions = [code_version(analysis) for analysis in ANALYSES.values()]

    @dg.sensor(jobs=jobs, default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=inbox.LEAST_PAUSE_S)
    def study_inputs(context: dg.SensorEvaluationContext, store: StoreResource) -> dg.SensorResult:
        """Starts the analyses whose shards, tables or query have changed."""
        runs = context.instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
        busy = {run.tags.get("dagster/partition", "") for run in runs}
        data = store.open()
        partitions = context.instance.get_dynamic_partitions("cell")
        state = digest(repr((sorted(data.publications()), folder_state(data), sorted(assets), versions, partitions)))
        if context.cursor == state:
            return dg.SensorResult(skip_reason=UP_TO_DATE)

        tick, found = _Tick(context.instance, data), list(find_queries(data, taken).values())
        queries = [query for query in found if (query.name, query.is_per_cell) in assets and query.has_usable_name]
        tick.remarks += _without_assets([query for query in found if query not in queries])
        for cell, files in published_files(data).items():
            if cell in busy:
                tick.remarks.append(f"{cell}: a run is under way.")
            elif cell in partitions:
                if pending := pending_analyses(data, CellShards(cell, files), list(ANALYSES)):
                    tick.request(pending, cell, versions, MOST_ATTEMPTS)
                tick.request_queries([query for query in queries if query.is_per_cell], cell, pending)
        if others := [query for query in queries if not query.is_per_cell]:
            if "" in busy:
                tick.remarks.append("A run is under way.")
            else:
                tick.request_queries(others, "", ())
        if tick.requests:
            return dg.SensorResult(tick.requests, cursor="")
        return dg.SensorResult(skip_reason=" ".join(tick.remarks) or UP_TO_DATE, cursor="" if tick.remarks else state)

    return study_inputs


def _without_assets(queries: Sequence[Query]) -> Iterator[str]:
    for query in queries:
        reason = "Reload the definitions, so that it becomes an asset." if query.has_usable_name else query.error
        yield f"analyses/{query.path.name}: {reason}"
