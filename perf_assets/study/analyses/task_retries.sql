WITH by_job AS (
    SELECT last_end, outcome, evictions, failures, finishes, kills, losses, count(*) AS tasks
    FROM tasks
    GROUP BY ALL
),
by_kind AS (
    SELECT unnest(['ANY', 'EVICT', 'FAIL', 'FINISH', 'KILL']) AS event,
           unnest([evictions + failures + finishes + kills + losses, evictions, failures, finishes, kills]) AS times,
           last_end, outcome, tasks
    FROM by_job
)
SELECT event, times, last_end, outcome, sum(tasks) AS tasks
FROM by_kind
GROUP BY ALL
ORDER BY ALL
