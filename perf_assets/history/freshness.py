"""Whether `metric_changes` reflects what is stored. Light, so that sensors and commands can ask quickly."""

from duckdb import DuckDBPyConnection

from perf_assets.benchmarks.tables import BENCHMARK_METRICS, BENCHMARK_RUNS
from perf_assets.history.tables import ACCEPTED_SHIFTS, METRIC_CHANGES, METRIC_DIRECTIONS
from perf_assets.store.lineage import code_version

INPUTS = (BENCHMARK_RUNS, BENCHMARK_METRICS, ACCEPTED_SHIFTS, METRIC_DIRECTIONS)


def table_versions(connection: DuckDBPyConnection) -> dict[str, str]:
    """For each input that was written, a hash of the writes that make it up."""
    return dict(
        connection.execute(
            "SELECT table_name, left(sha256(string_agg(publication_id ORDER BY publication_id)), 16) "
            "FROM (SELECT DISTINCT table_name, publication_id FROM lineage WHERE list_contains(?, table_name)) "
            "GROUP BY ALL",
            [[table.name for table in INPUTS]],
        ).fetchall()
    )


def changes_are_current(connection: DuckDBPyConnection) -> bool:
    built_from = connection.execute(
        "SELECT input, input_version FROM lineage WHERE table_name = ? AND code_version = ? AND input IS NOT NULL",
        [METRIC_CHANGES.name, code_version()],
    )
    return dict(built_from.fetchall()) == table_versions(connection)
