"""Runs whose process was killed before it could store how they ended."""

import json
from collections.abc import Sequence

from perf_assets.benchmarks.tables import BENCHMARK_RUNS
from perf_assets.store import Provenance, Rows, Store, Table

KILLED = "Its process was killed."


def fail_killed_runs(store: Store, dagster_run_ids: Sequence[str] | None = None) -> None:
    """Stores as failed the runs that these Dagster runs left `running`; by default those that any left so."""
    killed = store.query(
        "SELECT publication_id, asset, partition, dagster_run_id, settings, list(DISTINCT table_name) AS tables, "
        "list(DISTINCT [input, input_version]) AS inputs FROM lineage "
        "WHERE publication_id IN (SELECT publication_id FROM benchmark_runs WHERE status = 'running') "
        "AND partition IN (SELECT run_id FROM benchmark_runs) "
        "AND ($1::VARCHAR[] IS NULL OR list_contains($1::VARCHAR[], dagster_run_id)) GROUP BY ALL",
        [dagster_run_ids],
    )
    for run in killed:
        tables: dict[Table, Rows] = {}
        with store.connect() as connection:
            for name in run["tables"]:
                query = f'SELECT * EXCLUDE (publication_id) FROM "{name}" WHERE publication_id = ?'
                rows = connection.execute(query, [run["publication_id"]]).to_arrow_table()
                if name == BENCHMARK_RUNS.name:
                    tables[BENCHMARK_RUNS] = [row | {"status": "failed", "error": KILLED} for row in rows.to_pylist()]
                else:
                    tables[Table.of(name, "", rows)] = rows
        settings, inputs = json.loads(run["settings"]), dict(run["inputs"])
        store.publish(Provenance(run["asset"], run["partition"], run["dagster_run_id"], settings, inputs), tables)
