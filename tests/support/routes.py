"""Small route and outcome records."""

from analytics.figures.measures import measure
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


def routed(*bounds):
    """For each number, a route and its outcome. Every fourth is a misroute."""
    records = []
    for number in range(*bounds):
        rating = "up" if number % 4 else "wrong-action"
        records += [route(number * 10, number), outcome(number * 10 + 5, number, rating=rating)]
    return records


def assert_routed(workspace, count):
    """That each route and outcome of `routed(count)` counts once."""
    workspace.refresh()
    (point,) = [one for one in workspace.ask(measure, "tester").groups if one.experiment == "new"]
    assert (point.events, point.rated, point.misroutes.of) == (count, count, count)
    assert point.misroutes.hits == len(range(0, count, 4))
