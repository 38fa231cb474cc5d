WITH by_job AS (
    SELECT priority, tier,
           count(*) AS tasks,
           sum((response_us / (last_time - last_submit_time) * 1e6)::BIGINT) AS slowdown_millionths,
           count_if(response_us > last_time - last_submit_time) AS slowed_tasks,
           sum(response_us) AS all_us,
           sum(last_time - last_submit_time) AS last_us
    FROM tasks
    WHERE first_event = 'SUBMIT' AND first_time > 0
      AND outcome = 'FINISH' AND last_time <= closes() AND last_submit_time < last_time
    GROUP BY ALL
)
SELECT priority, tier,
       sum(tasks) AS tasks,
       sum(slowdown_millionths) / sum(tasks) / 1e6 AS mean_slowdown,
       sum(slowed_tasks) AS slowed_tasks,
       sum(all_us) / sum(tasks) / 1e6 AS mean_response_s,
       sum(last_us) / sum(tasks) / 1e6 AS mean_last_response_s
FROM by_job
GROUP BY ALL
ORDER BY ALL
