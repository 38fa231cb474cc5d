WITH by_job AS (
    SELECT tier, before_trace, attempt_duration_bucket(duration_us / 1e6) AS bucket, outcome, count(*) AS attempts
    FROM attempts
    GROUP BY ALL
)
SELECT tier, before_trace, bucket, lower_edge AS lower_edge_s, upper_edge AS upper_edge_s, outcome,
       sum(attempts) AS attempts
FROM by_job JOIN attempt_duration_buckets USING (bucket)
GROUP BY ALL
ORDER BY ALL
