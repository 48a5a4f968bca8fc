-- Time spent choosing among candidates, by experiment and point
-- QUANTILE_DISC is the nearest-rank quantile, as everywhere in Tiebreak.
SELECT
    experiment,
    kind,
    COUNT(*) AS events,
    QUANTILE_DISC(elapsed_ms, 0.5) AS p50_ms,
    QUANTILE_DISC(elapsed_ms, 0.99) AS p99_ms,
    MAX(elapsed_ms) AS max_ms
FROM collisions
WHERE elapsed_ms IS NOT NULL
GROUP BY experiment, kind
ORDER BY experiment, kind
