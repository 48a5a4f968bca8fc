"""Small route and outcome records."""

from tests.support.events import T0, iso


def route(at=0, request_id=1, user="ada", **fields):
    """A colliding one, `at` ms after T0. Fields set to None are left out."""
    record = {
        "type": "route",
        "time": iso(T0 + at),
        "requestId": request_id,
        "user": user,
        "experiment": "new",
        "text": "wake me at six",
        "candidates": ["alarm.query", "alarm.set"],
        "chosen": "alarm.set",
    }
    return {key: value for key, value in (record | fields).items() if value is not None}


def outcome(at=0, request_id=1, user="ada", **fields):
    record = {"type": "outcome", "time": T0 + at, "requestId": request_id, "user": user}
    return {key: value for key, value in (record | fields).items() if value is not None}
