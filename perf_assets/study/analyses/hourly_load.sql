WITH by_job AS (
    -- Each allocation raises the level when it starts and lowers it when it ends, so a long one costs two rows.
    WITH spans AS (
        SELECT priority, cpu, memory, cut(start_time) AS start_time, cut(coalesce(end_time, closes())) AS end_time
        FROM allocations
        WHERE NOT in_alloc
    ),
    changes AS (
        SELECT priority, start_time AS time, cpu, memory FROM spans
        UNION ALL
        SELECT priority, end_time, -cpu, -memory FROM spans
    )
    SELECT priority, hour_of(time) AS hour,
           sum((cpu * 1e12)::BIGINT) AS cpu_change,
           sum((memory * 1e12)::BIGINT) AS memory_change,
           sum((cpu * (hour_closes(hour_of(time)) - time))::BIGINT) AS cpu_us,
           sum((memory * (hour_closes(hour_of(time)) - time))::BIGINT) AS memory_us
    FROM changes
    GROUP BY ALL
),
by_machine AS (
    WITH priorities AS (
        SELECT collection_id, instance_index, machine_id, max(priority) AS priority
        FROM instance_events
        WHERE NOT in_alloc AND machine_id > 0
        GROUP BY ALL
    )
    SELECT priority, hour_of(cut(start_time)) AS hour,
           sum((cpu * span_us(start_time, end_time))::BIGINT) AS cpu_us,
           sum((memory * span_us(start_time, end_time))::BIGINT) AS memory_us,
           min(start_time) AS first_time,
           max(end_time) AS last_time
    FROM instance_usage LEFT JOIN priorities USING (collection_id, instance_index, machine_id)
    WHERE NOT in_alloc AND start_time < end_time AND start_time < closes() AND end_time > opens()
    GROUP BY ALL
),
changes AS (
    SELECT tier_of(priority) AS tier, hour, sum(COLUMNS('^cpu_|^memory_')) FROM by_job GROUP BY ALL
),
allocation AS (
    SELECT hours.hour, tiers.tier, hour_closes(hours.hour) - cut(hours.hour * 3600000000) AS covered_us,
           coalesce(sum(cpu_change) OVER earlier, 0) / 1e12 + coalesce(cpu_us, 0) / covered_us AS cpu,
           coalesce(sum(memory_change) OVER earlier, 0) / 1e12 + coalesce(memory_us, 0) / covered_us AS memory
    FROM (SELECT unnest(range(min(hour), hour_of(closes()) + 1)) AS hour FROM changes) AS hours
    CROSS JOIN (SELECT DISTINCT tier FROM changes) AS tiers
    LEFT JOIN changes ON changes.hour = hours.hour AND changes.tier IS NOT DISTINCT FROM tiers.tier
    WINDOW earlier AS (PARTITION BY tiers.tier ORDER BY hours.hour ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
used AS (
    SELECT tier_of(priority) AS tier, hour, sum(cpu_us) AS cpu_us, sum(memory_us) AS memory_us FROM by_machine GROUP BY ALL
),
usage AS (
    SELECT hours.hour, tiers.tier,
           least(hour_closes(hours.hour), last_time) - greatest(cut(hours.hour * 3600000000), first_time) AS covered_us,
           coalesce(cpu_us, 0) / covered_us AS cpu,
           coalesce(memory_us, 0) / covered_us AS memory
    FROM (SELECT DISTINCT hour FROM used) AS hours
    CROSS JOIN (SELECT DISTINCT tier FROM used) AS tiers
    CROSS JOIN (SELECT min(first_time) AS first_time, max(last_time) AS last_time FROM by_machine)
    LEFT JOIN used ON used.hour = hours.hour AND used.tier IS NOT DISTINCT FROM tiers.tier
),
capacity AS (
    SELECT sum((cpu * 1e9)::BIGINT) / 1e9 AS cpu_capacity, sum((memory * 1e9)::BIGINT) / 1e9 AS memory_capacity
    FROM (SELECT max(cpu) AS cpu, max(memory) AS memory FROM machine_events WHERE machine_id IS NOT NULL GROUP BY machine_id)
)
SELECT measure, hour, tier, cpu, memory,
       cpu / nullif(cpu_capacity, 0) AS cpu_share,
       memory / nullif(memory_capacity, 0) AS memory_share,
       covered_us / 1e6 AS covered_s
FROM (SELECT 'allocation' AS measure, * FROM allocation UNION ALL SELECT 'usage', * FROM usage), capacity
WHERE covered_us > 0
ORDER BY ALL
