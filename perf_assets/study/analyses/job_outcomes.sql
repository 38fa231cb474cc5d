WITH by_job AS (
    WITH lives AS (
        SELECT collection_id,
               min(time) FILTER (event_of(type) = 'SCHEDULE') AS start_time,
               max(time) AS last_time,
               outcome_of(max((time, type))[2]) AS outcome
        FROM collection_events
        WHERE NOT is_alloc AND time IS NOT NULL AND collection_id IS NOT NULL AND (type = 0 OR type BETWEEN 3 AND 8)
        GROUP BY ALL
    ),
    sizes AS (
        SELECT collection_id, count(*) AS tasks, count_if(attempts > 0) AS placed_tasks FROM tasks GROUP BY ALL
    ),
    spreads AS (
        SELECT collection_id, count(DISTINCT machine_id) AS machines FROM attempts WHERE machine_id > 0 GROUP BY ALL
    ),
    jobs AS (
        FROM lives LEFT JOIN sizes USING (collection_id) LEFT JOIN spreads USING (collection_id)
    ),
    buckets AS (
        SELECT 'tasks' AS measure, job_size_bucket(tasks) AS bucket, outcome
        FROM jobs WHERE tasks > 0
        UNION ALL
        SELECT 'duration_s', job_duration_bucket((greatest(last_time, opens()) - greatest(start_time, opens())) / 1e6), outcome
        FROM jobs WHERE outcome <> 'NONE' AND inside_trace(last_time) AND start_time IS NOT NULL
        UNION ALL
        SELECT 'machines_per_task', job_spread_bucket(machines / placed_tasks), outcome
        FROM jobs WHERE placed_tasks > 1 AND machines > 0
    )
    SELECT measure, bucket, outcome, count(*) AS jobs FROM buckets GROUP BY ALL
),
edges AS (
    SELECT 'tasks' AS measure, * FROM job_size_buckets
    UNION ALL SELECT 'duration_s', * FROM job_duration_buckets
    UNION ALL SELECT 'machines_per_task', * FROM job_spread_buckets
),
counted AS (
    SELECT measure, bucket, outcome, sum(jobs) AS jobs FROM by_job GROUP BY ALL
)
SELECT measure, bucket, lower_edge, upper_edge, outcome, jobs,
       jobs / sum(jobs) OVER (PARTITION BY measure, bucket) AS share
FROM counted JOIN edges USING (measure, bucket)
ORDER BY ALL
