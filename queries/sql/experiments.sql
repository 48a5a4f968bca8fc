-- Each experiment's collision events, requests and testers
-- A session of nobody known counts as a tester, unless a known tester has that session too.
WITH activity AS (
    SELECT experiment, tester, session_id, 0 AS events, 1 AS requests FROM requests
    UNION ALL
    SELECT experiment, tester, session_id, 1 AS events, 0 AS requests FROM collisions
),
sessions AS (
    SELECT
        experiment,
        tester,
        session_id,
        CASE WHEN tester = CONCAT('session ', COALESCE(session_id, 'unknown')) THEN 0 ELSE 1 END AS known,
        SUM(events) AS events,
        SUM(requests) AS requests
    FROM activity
    GROUP BY experiment, tester, session_id
),
compared AS (
    SELECT *, MAX(known) OVER (PARTITION BY experiment, session_id) AS best_known FROM sessions
)
SELECT
    experiment,
    SUM(events) AS events,
    SUM(requests) AS requests,
    COUNT(DISTINCT CASE WHEN known = best_known THEN tester END) AS testers
FROM compared
GROUP BY experiment
ORDER BY experiment
