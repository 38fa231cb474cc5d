WITH by_machine AS (
    SELECT collection_id,
           sum((cpu * span_us(start_time, end_time))::BIGINT) AS cpu_us,
           sum((memory * span_us(start_time, end_time))::BIGINT) AS memory_us
    FROM instance_usage
    WHERE NOT is_alloc AND collection_id IS NOT NULL AND start_time < end_time
    GROUP BY ALL
),
jobs AS (
    SELECT collection_id, coalesce(sum(cpu_us), 0) AS cpu, coalesce(sum(memory_us), 0) AS memory
    FROM by_machine
    GROUP BY ALL
),
ranked AS (
    SELECT resource, used_us,
           row_number() OVER largest_first AS jobs,
           sum(used_us) OVER largest_first AS together_us
    FROM (UNPIVOT jobs ON cpu, memory INTO NAME resource VALUE used_us)
    WINDOW largest_first AS (PARTITION BY resource ORDER BY used_us DESC, collection_id ROWS UNBOUNDED PRECEDING)
),
totals AS (
    SELECT resource, max(jobs) AS all_jobs, max(together_us) AS all_us FROM ranked GROUP BY ALL
),
tops AS (
    SELECT resource, all_us, top_share, ceil(top_share::DECIMAL(18, 9) * all_jobs)::BIGINT AS jobs
    FROM totals, (SELECT coalesce(upper_edge, 1) AS top_share FROM top_jobs_buckets WHERE lower_edge < 1)
)
SELECT resource, top_share, jobs,
       together_us / 3.6e9 AS hours,
       together_us / nullif(all_us, 0) AS share,
       used_us / 3.6e9 AS least_hours
FROM tops JOIN ranked USING (resource, jobs)
ORDER BY ALL
