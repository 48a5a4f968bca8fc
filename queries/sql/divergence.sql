-- How often each strategy picked another action than first-match
SELECT
    experiment,
    kind,
    strategy,
    COUNT(*) AS picks,
    SUM(CAST(diverged AS BIGINT)) AS diverged,
    ROUND(AVG(CAST(diverged AS DOUBLE)), 6) AS share
FROM collisions
WHERE diverged IS NOT NULL
GROUP BY experiment, kind, strategy
ORDER BY experiment, kind, strategy
