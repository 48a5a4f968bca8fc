"""A real router with simulated users. It writes two weeks of their requests to routes.jsonl."""

import csv
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from time import perf_counter

from encoder import MiniLM
from route_log import log
from semantic_router import IndexedRouter, Route

EXAMPLES = {
    "alarm.query": ["what alarms do I have", "when is my alarm", "is an alarm set for tomorrow"],
    "alarm.remove": ["cancel my alarm", "delete the morning alarm", "turn off tomorrow's alarm"],
    "alarm.set": [
        "set an alarm for seven",
        "wake me up tomorrow",
        "I need an alarm in the morning",
    ],
    "calendar.query": ["what is on my calendar", "when is my meeting", "do I have plans on Friday"],
    "calendar.remove": ["cancel my meeting", "delete the event on Friday", "clear my calendar"],
    "calendar.set": ["schedule a meeting", "add an event on Friday", "put lunch in my calendar"],
    "list.add": ["add milk to my shopping list", "put eggs on the list", "I need to buy bread"],
    "list.query": ["what is on my shopping list", "read me the list", "is milk on the list"],
    "list.remove": ["remove milk from my list", "take eggs off the list", "clear the list"],
}
STRATEGIES = {"control": "first-match", "by-score": "score-rank"}
CLOSE = 0.15  # an action within this of the best score is in contention

routes = [Route(name=action, utterances=said) for action, said in EXAMPLES.items()]
router = IndexedRouter(encoder=MiniLM(), routes=routes, aggregation="max", top_k=12)


def serve(text, request_id, user, experiment, time):
    started = perf_counter()
    scores = {pick.name: pick.confidence for pick in router(text, limit=None)}
    best = max(scores, key=scores.get)
    candidates = [action for action in EXAMPLES if scores.get(action, -1) > scores[best] - CLOSE]
    chosen = best if experiment == "by-score" else candidates[0]
    log(
        "route",
        request_id,
        user,
        time,
        experiment=experiment,
        strategy=STRATEGIES[experiment],
        text=text,
        candidates=[{"action": action, "score": scores[action]} for action in candidates],
        chosen=chosen,
        elapsedMs=(perf_counter() - started) * 1000,
    )
    log("outcome", request_id, user, time + timedelta(seconds=1), success=True)


def simulate():
    with Path(__file__).with_name("labels.csv").open(encoding="utf-8") as file:
        requests = [row["text"] for row in csv.DictReader(file)]
    random, start = Random(1), datetime.now(UTC) - timedelta(days=14)
    for day in range(14):
        for user in ("user-1", "user-2", "user-3", "user-4", "user-5"):
            for number, text in enumerate(random.sample(requests, 24)):
                time = start + timedelta(days=day, minutes=number)
                serve(text, number, user, "control" if day < 7 else "by-score", time)


if __name__ == "__main__":
    simulate()
