-- Collision events by experiment, point and strategy
SELECT experiment, kind, strategy, COUNT(*) AS events, COUNT(DISTINCT request_key) AS requests
FROM collisions
GROUP BY experiment, kind, strategy
ORDER BY experiment, kind, strategy
