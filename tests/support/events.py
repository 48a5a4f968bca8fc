"""Small events in TypeAgent's wire shapes."""

import json
from datetime import UTC, datetime

T0 = 1_778_500_800_000  # Monday 2026-05-11, 12:00 UTC
SESSION = "20260511"
PLAYER = {"schemaName": "player", "actionName": "pause"}
LOCAL = {"schemaName": "localPlayer", "actionName": "pause"}
_LEFT_OUT_OF_OTEL = {"candidates", "chosen", "firstMatchCandidate", "request", "note"}
_LEFT_OUT_OF_OTEL |= {"experimentId", "suffix", "rating", "category"}


def iso(ms):
    return datetime.fromtimestamp(ms / 1000, UTC).isoformat(timespec="milliseconds")


def collision(at=0, request_id="r1", tag="E1.2", **fields):
    """A line of collision-events.jsonl, `at` ms after T0. Fields set to None are left out."""
    event = {
        "kind": "grammarMatch",
        "request": "pause",
        "candidates": [PLAYER, LOCAL],
        "chosen": PLAYER,
        "firstMatchCandidate": PLAYER,
        "classifier": "distinctActions",
        "strategy": "first-match",
        "elapsedMs": 0.5,
        "timestamp": T0 + at,
        "requestId": request_id,
        "experimentId": tag,
        "sessionId": SESSION,
    }
    return {key: value for key, value in (event | fields).items() if value is not None}


def envelope(name, at=0, tester="ada", **fields):
    """A document of the database log. `tester` is its traceId."""
    event = {"traceId": tester, "sessionId": SESSION} | fields
    return {"eventName": f"dispatcher:{name}", "timestamp": iso(T0 + at), "event": event}


def logged(bare, tester="ada"):
    """The database's copy of a collision."""
    return envelope("collision", bare["timestamp"] - T0 + 1, tester, **bare)


def request(at=0, request_id="r1", tester="ada", **fields):
    return envelope("request:received", at, tester, requestId=request_id, kind="request", **fields)


def config(at, words, suffix="", tester="ada", **fields):
    """`@config collision <words> <suffix>`."""
    command = ["config", "collision", *words.split()]
    fields = {"requestId": f"command-{tester}-{at}", "command": command, "suffix": suffix} | fields
    return envelope("command", at, tester, **fields)


def otel(document):
    """The OTel log file's copy of a database document."""
    body = {key: value for key, value in document["event"].items() if key not in _LEFT_OUT_OF_OTEL}
    ids = {key: body.pop(key) for key in ("sessionId", "requestId") if key in body}
    return {
        "timestamp": document["timestamp"],
        "severity": "INFO",
        "event": document["eventName"],
        **ids,
        "correlationId": body.pop("traceId"),
        "traceId": "0123456789abcdef0123456789abcdef",
        "body": body,
    }


def jsonl(records):
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode()
