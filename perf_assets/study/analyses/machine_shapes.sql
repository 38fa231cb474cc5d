WITH events AS (
    SELECT *, CASE type WHEN 1 THEN 'ADD' WHEN 2 THEN 'REMOVE' END AS event
    FROM machine_events
    WHERE machine_id IS NOT NULL AND inside_trace(time)
),
shapes AS (
    SELECT machine_id,
           max((time, cpu, memory)) FILTER (cpu > 0 AND memory > 0) AS last_known,
           (SELECT max(time) FROM events) - min(time) AS known_us
    FROM events
    GROUP BY machine_id
),
-- Within a microsecond REMOVE goes first, so that a machine which restarts at once is back.
moves AS (
    SELECT machine_id, event, time, lead(event) OVER history AS next_event, lead(time) OVER history AS next_time
    FROM events
    WHERE event IN ('ADD', 'REMOVE')
    WINDOW history AS (PARTITION BY machine_id ORDER BY time, event DESC)
),
absences AS (
    SELECT machine_id,
           count(*) FILTER (next_event = 'ADD') AS absences,
           sum(next_time - time) FILTER (next_event = 'ADD') AS away_us,
           count(*) FILTER (next_event IS NULL) AS never_returned
    FROM moves
    WHERE event = 'REMOVE'
    GROUP BY ALL
)
SELECT last_known[2] AS cpu, last_known[3] AS memory,
       count(*) AS machines,
       coalesce(sum(absences), 0) AS absences,
       coalesce(sum(never_returned), 0) AS never_returned,
       coalesce(sum(away_us), 0) / 3.6e9 AS away_hours,
       sum(known_us) / 3.6e9 AS machine_hours,
       away_hours / nullif(machine_hours, 0) AS away_share
FROM shapes LEFT JOIN absences USING (machine_id)
GROUP BY 1, 2
ORDER BY ALL
