-- The distinct pairs of schemas that collided, by point
SELECT
    kind,
    schema_a,
    schema_b,
    same_agent,
    COUNT(DISTINCT event_id) AS events,
    MIN(timestamp) AS first_seen,
    MAX(timestamp) AS last_seen
FROM pairs
WHERE schema_a <> schema_b
GROUP BY kind, schema_a, schema_b, same_agent
ORDER BY events DESC, kind, schema_a, schema_b
