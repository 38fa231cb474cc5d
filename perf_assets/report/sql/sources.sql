-- One row for each of $sources: a whole publication, or one imported file within it.
WITH publications AS (
    SELECT
        publication_id, asset, "partition", dagster_run_id, code_version, settings, published_at,
        count(DISTINCT input) AS input_count,
        list_sort(list(DISTINCT [input, input_version]) FILTER (input IS NOT NULL))[:$most] AS inputs
    FROM lineage
    GROUP BY ALL
),

sources AS (
    SELECT publication_id AS id, * FROM publications
    UNION ALL
    SELECT DISTINCT
        publication_id || '-' || runs.source_hash AS id,
        publications.* REPLACE (1 AS input_count, [[runs.source, runs.source_hash]] AS inputs)
    FROM publications
    JOIN benchmark_runs AS runs USING (publication_id)
)

FROM sources WHERE id IN (SELECT unnest($sources::VARCHAR[]))
