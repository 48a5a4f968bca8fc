-- Time spent choosing among candidates, by experiment and point
-- Nearest-rank quantiles, as everywhere in Tiebreak. Engines have no function for them in common.
WITH ranked AS (
    SELECT
        experiment,
        kind,
        elapsed_ms,
        CAST(ROW_NUMBER() OVER (PARTITION BY experiment, kind ORDER BY elapsed_ms) AS BIGINT) AS place,
        CAST(COUNT(*) OVER (PARTITION BY experiment, kind) AS BIGINT) AS places
    FROM collisions
    WHERE elapsed_ms IS NOT NULL
)
SELECT
    experiment,
    kind,
    COUNT(*) AS events,
    MIN(CASE WHEN 100 * place >= 50 * places THEN elapsed_ms END) AS p50_ms,
    MIN(CASE WHEN 100 * place >= 99 * places THEN elapsed_ms END) AS p99_ms,
    MAX(elapsed_ms) AS max_ms
FROM ranked
GROUP BY experiment, kind
ORDER BY experiment, kind
