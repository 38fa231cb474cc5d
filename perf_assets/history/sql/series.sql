-- One row per series. `positions` holds the successful runs, each with its place in its suite's order.
WITH series AS (
    SELECT
        metrics.suite,
        metrics.name,
        metrics.unit,
        runs.parameters_id,
        runs.environment_id,
        any_value(runs.parameters) AS parameters,
        any_value(runs.environment) AS environment,
        arg_max(metrics.better, positions.position) AS better,
        list(positions.position) AS positions,
        list(metrics.value) AS "values"
    FROM benchmark_metrics AS metrics
    JOIN positions USING (run_id)
    JOIN benchmark_runs AS runs USING (run_id)
    WHERE isfinite(metrics.value)
    GROUP BY ALL
)

SELECT
    left(sha256(to_json([suite, name, unit, parameters_id, environment_id])), 12) AS series_id,
    series.* REPLACE (if(directions.name IS NULL, series.better, directions.better) AS better)
FROM series
LEFT JOIN metric_directions AS directions USING (suite, name)
ORDER BY suite, name, series_id
