WITH by_job AS (
    SELECT hour_of(time) AS hour, count(*) AS task_events, count_if(type = 0 AND NOT is_alloc) AS task_submits
    FROM instance_events
    WHERE inside_trace(time) AND collection_id IS NOT NULL AND instance_index IS NOT NULL
    GROUP BY ALL
    UNION ALL BY NAME
    SELECT hour_of(first_submit_time) AS hour, count(*) AS new_tasks
    FROM tasks
    WHERE inside_trace(first_submit_time)
    GROUP BY ALL
    UNION ALL BY NAME
    SELECT hour_of(time) AS hour, count(*) AS job_events, count_if(type = 0 AND NOT is_alloc) AS jobs
    FROM collection_events
    WHERE inside_trace(time)
    GROUP BY ALL
),
counted AS (
    SELECT hour, sum(COLUMNS(* EXCLUDE hour)) FROM by_job GROUP BY hour
),
-- An hour without any event was quiet if later ones have some and no shard is missing. Otherwise it is unknown.
hours AS (
    SELECT *,
           job_events > 0 OR (is_whole('collection_events') AND sum(job_events) OVER later > 0) AS has_jobs,
           task_events > 0 OR (is_whole('instance_events') AND sum(task_events) OVER later > 0) AS has_tasks
    FROM (SELECT unnest(range(max(hour) + 1)) AS hour FROM counted) LEFT JOIN counted USING (hour)
    WINDOW later AS (ORDER BY hour DESC)
)
SELECT hour,
       if(has_jobs, coalesce(jobs, 0), NULL) AS jobs,
       if(has_tasks, coalesce(new_tasks, 0), NULL) AS new_tasks,
       if(has_tasks, coalesce(task_submits, 0) - coalesce(new_tasks, 0), NULL) AS resubmitted_tasks
FROM hours
ORDER BY hour
