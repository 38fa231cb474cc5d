-- One row per series. `positions` holds the successful runs, each with its place in its suite's timeline, and `units`
-- each unit's base unit and its size in that.
WITH measured AS (
    SELECT metrics.* REPLACE (coalesce(renames.new_name, metrics.name) AS name), renames.old_name
    FROM benchmark_metrics AS metrics
    LEFT JOIN metric_renames AS renames ON metrics.suite = renames.suite AND metrics.name = renames.old_name
    WHERE isfinite(metrics.value)
),

-- A run that has a metric under its old name and its new one counts by the new one.
shadowed AS (
    SELECT metrics.run_id, renames.old_name
    FROM benchmark_metrics AS metrics
    JOIN metric_renames AS renames ON metrics.suite = renames.suite AND metrics.name = renames.new_name
),

-- Means that were stored without the chosen statistic get it from their samples.
from_samples AS (
    SELECT
        metrics.run_id,
        metrics.sample_name,
        CASE
            WHEN $statistic = 'median' THEN median(samples.value)
            WHEN any_value(metrics.better) = 'higher' THEN max(samples.value)
            ELSE min(samples.value)
        END AS statistic
    FROM benchmark_metrics AS metrics
    JOIN history_runs AS runs USING (run_id)
    JOIN benchmark_samples AS samples ON samples.run_id = metrics.run_id AND samples.name = metrics.sample_name
    WHERE metrics.std IS NOT NULL AND metrics.median IS NULL
        AND ($statistic = 'median' OR ($statistic = 'best' AND runs.has_repetitions))
    GROUP BY metrics.run_id, metrics.sample_name
),

points AS (
    SELECT
        measured.*,
        positions.position,
        units.base,
        coalesce(units.size, 1) AS size,
        coalesce(
            CASE $statistic WHEN 'best' THEN measured.best WHEN 'median' THEN measured.median END,
            if(measured.std IS NULL, NULL, from_samples.statistic)
        ) AS statistic
    FROM measured
    ANTI JOIN shadowed USING (run_id, old_name)
    JOIN positions USING (run_id)
    LEFT JOIN units USING (unit)
    LEFT JOIN from_samples USING (run_id, sample_name)
),

series AS (
    SELECT
        points.suite,
        points.name,
        runs.parameters_id,
        runs.environment_id,
        arg_min(points.unit, position) AS first_unit,
        arg_max(points.unit, position) AS unit,
        arg_max(runs.parameters, position) AS parameters,
        arg_max(runs.environment, position) AS environment,
        arg_max(points.better, position) AS better,
        if(count(points.statistic) = count(*), $statistic, NULL) AS statistic,
        list({
            'position': position, 'value': points.value, 'statistic': coalesce(points.statistic, points.value), 'size': size
        }) AS points
    FROM points
    JOIN history_runs AS runs USING (run_id)
    GROUP BY points.suite, points.name, runs.parameters_id, runs.environment_id, points.base
),

directions AS (
    SELECT directions.suite, coalesce(renames.new_name, name) AS name, arg_max_null(better, set_at) AS better
    FROM metric_directions AS directions
    LEFT JOIN metric_renames AS renames ON directions.suite = renames.suite AND name = renames.old_name
    GROUP BY ALL
)

SELECT
    left(sha256(to_json([suite, name, first_unit, parameters_id, environment_id])), 12) AS series_id,
    series.* EXCLUDE first_unit REPLACE (if(directions.name IS NULL, series.better, directions.better) AS better)
FROM series
LEFT JOIN directions USING (suite, name)
ORDER BY suite, name, series_id
