-- Every run, with what orders it. Imports of version 0.1 kept a table's branch among the parameters, hashed the name
-- of an environment, and have no `imported_at`.
CREATE OR REPLACE TEMP TABLE history_runs AS
WITH runs AS (
    SELECT
        benchmark_runs.*,
        imported.committed_at,
        imported.arrival,
        imported.imported_at,
        imported.format,
        if(imported.format = 'csv', parameters ->> 'branch', NULL) AS old_branch
    FROM benchmark_runs
    LEFT JOIN imported_runs AS imported USING (run_id)
),

publications AS (
    SELECT publication_id, min(published_at) AS published_at
    FROM lineage
    WHERE table_name = 'imported_runs'
    GROUP BY ALL
)

SELECT
    run_id,
    suite,
    revision,
    if(status = 'failed', coalesce(error, 'Failed.'), NULL) AS error,
    epoch(started_at) AS started_s,
    epoch(committed_at) AS committed_s,
    coalesce(arrival, 0) AS arrival,
    coalesce(epoch(coalesce(imported_at, published_at, started_at)), 0) AS recorded_s,
    status,
    coalesce(branch, old_branch) AS branch,
    if(old_branch IS NULL, parameters_id, left(sha256('{}'), 12)) AS parameters_id,
    coalesce(if(format = 'csv', environment ->> 'name', NULL), environment_id) AS environment_id,
    skipped,
    if(old_branch IS NULL, parameters, '{}') AS parameters,
    environment,
    format IN ('pytest-benchmark', 'google-benchmark', 'hyperfine') AS has_repetitions
FROM runs
LEFT JOIN publications USING (publication_id)
