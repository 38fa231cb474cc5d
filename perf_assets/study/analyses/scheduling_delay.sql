WITH by_job AS (
    WITH job_starts AS (
        SELECT collection_id, min(start_time) AS start_time, max(priority) AS priority
        FROM attempts
        GROUP BY ALL
    ),
    job_ready AS (
        SELECT collection_id,
               coalesce(min(time) FILTER (event_of(type) = 'ENABLE'), min(time) FILTER (event_of(type) = 'SUBMIT')) AS ready_time
        FROM collection_events
        WHERE NOT is_alloc
        GROUP BY ALL
    ),
    waits AS (
        SELECT if(attempt = 1, 'first attempt', 'retry') AS unit, priority, ready_time, start_time FROM attempts
        UNION ALL
        SELECT 'job', priority, ready_time, start_time FROM job_starts JOIN job_ready USING (collection_id)
    )
    SELECT unit, priority, delay_bucket((start_time - ready_time) / 1e6) AS bucket, count(*) AS waits
    FROM waits
    WHERE ready_time > 0 AND start_time BETWEEN ready_time AND closes()
    GROUP BY ALL
),
counted AS (
    SELECT unit, tier_of(priority) AS tier, bucket, sum(waits) AS waits FROM by_job GROUP BY ALL
)
SELECT unit, tier, bucket, lower_edge AS lower_edge_s, upper_edge AS upper_edge_s, waits,
       sum(waits) OVER (PARTITION BY unit, tier ORDER BY bucket) / sum(waits) OVER (PARTITION BY unit, tier)
           AS cumulative_share
FROM counted JOIN delay_buckets USING (bucket)
ORDER BY ALL
