-- The share of requests that collided, by experiment and point
SELECT
    experiment,
    kind,
    SUM(requests) AS requests,
    SUM(collided) AS collided,
    ROUND(CAST(SUM(collided) AS DOUBLE) / SUM(requests), 6) AS share
FROM daily
WHERE requests > 0 AND kind IS NOT NULL
GROUP BY experiment, kind
ORDER BY experiment, kind
