import json
from datetime import UTC, datetime


def log(type, request_id, user, time=None, **fields):
    time = time or datetime.now(UTC)
    record = {"type": type, "time": time.isoformat(), "requestId": request_id, "user": user}
    with open("routes.jsonl", "a", encoding="utf-8") as file:
        file.write(json.dumps(record | fields) + "\n")
