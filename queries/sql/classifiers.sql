-- Collision events by experiment, point and classifier
SELECT
    experiment,
    kind,
    classifier,
    COUNT(*) AS events,
    COUNT(DISTINCT request_key) AS requests
FROM collisions
GROUP BY experiment, kind, classifier
ORDER BY experiment, kind, classifier NULLS LAST
