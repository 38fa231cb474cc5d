"""Fails runs whose process is gone. Dagster's default launcher cannot see that, and they would block the queue."""

import json
import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import dagster as dg
import psutil

from perf_assets.benchmarks.tables import BENCHMARK_RUNS
from perf_assets.catalog import TABLES, open_store
from perf_assets.store import Provenance, Rows, Store, Table

PROCESS_TAG = ".dagster/perf_assets_process"
CODE_SERVER_TAG = ".dagster/grpc_info"
KILLED = "Its process was killed."


def process_tag() -> dict[str, str]:
    return {PROCESS_TAG: _identity(psutil.Process())}


def _identity(process: psutil.Process) -> str:
    # The start time tells a reused process id from the original.
    return f"{socket.gethostname()} {process.pid} {process.create_time() - psutil.boot_time():.1f}"


def _is_gone(identity: str) -> bool:
    host, pid, started = identity.rsplit(" ", 2)
    if host != socket.gethostname():
        return False
    try:
        process = psutil.Process(int(pid))
        is_another = abs(float(_identity(process).rpartition(" ")[2]) - float(started)) > 2
        return is_another or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _is_orphan(run: dg.DagsterRun, instance: dg.DagsterInstance) -> bool:
    # A run that is executed again begins with its parent's tags, which name a process that has ended.
    parent = instance.get_run_by_id(run.parent_run_id) if run.parent_run_id else None
    tags = dict(run.tags.items() - parent.tags.items()) if parent else run.tags
    if PROCESS_TAG in tags:
        return _is_gone(tags[PROCESS_TAG])
    if run.status == dg.DagsterRunStatus.STARTED:
        return False  # Ours name their process before they start. This is another project's, in a shared instance.
    # A run from the UI names its process some seconds after its launch. Until then, its code server stands for it.
    server_socket = json.loads(tags.get(CODE_SERVER_TAG, "{}")).get("socket")
    with suppress(PermissionError):  # Another user's UI.
        return bool(server_socket) and not Path(server_socket).exists()
    return False


def fail_killed_benchmarks(store: Store, dagster_run_ids: Sequence[str] | None = None) -> None:
    """Stores as failed the benchmarks that these Dagster runs left `running`; by default those that any left so."""
    killed = store.query(
        "SELECT publication_id, asset, partition, dagster_run_id, settings, list(DISTINCT table_name) AS tables, "
        "list(DISTINCT [input, input_version]) AS inputs FROM lineage "
        "WHERE publication_id IN (SELECT publication_id FROM benchmark_runs WHERE status = 'running') "
        "AND partition IN (SELECT run_id FROM benchmark_runs) "
        "AND ($1::VARCHAR[] IS NULL OR list_contains($1::VARCHAR[], dagster_run_id)) GROUP BY ALL",
        [dagster_run_ids],
    )
    declared = {table.name: table for table in TABLES}
    for run in killed:
        tables: dict[Table, Rows] = {}
        with store.connect() as connection:
            for name in run["tables"]:
                query = f'SELECT * EXCLUDE (publication_id) FROM "{name}" WHERE publication_id = ?'
                rows = connection.sql(query, params=[run["publication_id"]]).to_arrow_table()
                if name == BENCHMARK_RUNS.name:
                    tables[BENCHMARK_RUNS] = [row | {"status": "failed", "error": KILLED} for row in rows.to_pylist()]
                else:
                    tables[declared.get(name) or Table.of(name, "", rows)] = rows
        settings, inputs = json.loads(run["settings"]), dict(run["inputs"])
        store.publish(Provenance(run["asset"], run["partition"], run["dagster_run_id"], settings, inputs), tables)


def fail_orphaned_runs(instance: dg.DagsterInstance) -> int:
    status = dg.DagsterRunStatus
    unfinished = [status.NOT_STARTED, status.STARTING, status.STARTED, status.CANCELING]
    orphans = [run for run in instance.get_runs(dg.RunsFilter(statuses=unfinished)) if _is_orphan(run, instance)]
    for run in orphans:
        instance.report_run_failed(run, "The process of this run was killed.")
    if orphans:
        fail_killed_benchmarks(open_store(), [run.run_id for run in orphans])
    return len(orphans)


@dg.sensor(default_status=dg.DefaultSensorStatus.RUNNING, minimum_interval_seconds=15)
def orphaned_runs(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    """Marks runs as failed when their process was killed, so that the queue moves on."""
    return dg.SkipReason(f"Runs found without a process: {fail_orphaned_runs(context.instance)}.")


definitions = dg.Definitions(sensors=[orphaned_runs])
