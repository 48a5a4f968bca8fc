-- The picks of requests whose latest feedback says that the wrong agent answered
SELECT c.experiment, c.request, c.chosen_schema, c.chosen_action, COUNT(DISTINCT c.request_key) AS requests
FROM collisions AS c
JOIN colliding_requests AS r ON c.request_key = r.request_key AND c.kind = r.kind
WHERE r.rating = 'down' AND r.category = 'wrong-agent' AND c.chosen_schema IS NOT NULL
GROUP BY c.experiment, c.request, c.chosen_schema, c.chosen_action
ORDER BY requests DESC, experiment, request, chosen_schema, chosen_action
