-- Collision events by experiment, point and strategy
-- In two steps: for COUNT(DISTINCT), Sail's workers send each other all of a group's keys at once.
WITH by_request AS (
    SELECT experiment, kind, strategy, request_key, COUNT(*) AS events
    FROM collisions
    GROUP BY experiment, kind, strategy, request_key
)
SELECT experiment, kind, strategy, SUM(events) AS events, COUNT(request_key) AS requests
FROM by_request
GROUP BY experiment, kind, strategy
ORDER BY experiment, kind, strategy
