-- Each tester's requests and collision events in each experiment
WITH activity AS (
    SELECT tester, experiment, timestamp, 1 AS requests, 0 AS events FROM requests
    UNION ALL
    SELECT tester, experiment, timestamp, 0 AS requests, 1 AS events FROM collisions
)
SELECT
    tester,
    experiment,
    SUM(requests) AS requests,
    SUM(events) AS events,
    MIN(timestamp) AS first_seen,
    MAX(timestamp) AS last_seen
FROM activity
GROUP BY tester, experiment
ORDER BY tester, experiment
