WITH by_job AS (
    SELECT priority, tier, scheduling_class, outcome,
           count(*) AS attempts,
           sum(duration_us) AS task_us,
           sum((cpu * duration_us)::BIGINT) AS cpu_us,
           sum((memory * duration_us)::BIGINT) AS memory_us
    FROM attempts
    GROUP BY ALL
)
SELECT priority, tier, scheduling_class, outcome,
       sum(attempts) AS attempts,
       sum(task_us) / 3.6e9 AS task_hours,
       coalesce(sum(cpu_us), 0) / 3.6e9 AS cpu_hours,
       coalesce(sum(memory_us), 0) / 3.6e9 AS memory_hours
FROM by_job
GROUP BY ALL
ORDER BY ALL
