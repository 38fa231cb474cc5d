-- Each pipeline's runs in the newest benchmark run or import that has it: the newest pipeline first, its worst run first.
WITH dated AS (
    SELECT
        pipeline_runs.*,
        max(coalesce(pipeline_runs.created_at, pipeline_runs.started_at, benchmark_runs.started_at))
            OVER (PARTITION BY run_id, backend, pipeline) AS last_run_at
    FROM pipeline_runs
    LEFT JOIN benchmark_runs USING (run_id)
)

SELECT * EXCLUDE (last_run_at)
FROM dated
QUALIFY rank() OVER (PARTITION BY backend, pipeline ORDER BY last_run_at DESC, publication_id DESC, run_id) = 1
ORDER BY last_run_at DESC, backend, pipeline, status = 'succeeded', duration_s DESC, pipeline_run_id
