"""A producer is one module and its registration."""

import msgspec

from analytics.facts.route_records import RouteRecords
from analytics.facts.workspace import Workspace
from analytics.figures.measures import measure
from analytics.producers import PRODUCERS
from formats import producers, routes
from formats.event_format import EventFormat
from tests.support.events import T0, collision
from tests.support.local import load


class Logged(msgspec.Struct):
    intent: str
    at: int
    turn: str


def read(raw):
    try:
        logged = msgspec.json.decode(raw, type=Logged)
    except msgspec.DecodeError:
        return None
    return routes.RouteRecord(time=logged.at, request_id=logged.turn, chosen=logged.intent)


CHATBOT = EventFormat(
    name="chatbot",
    shapes="a chatbot's turn",
    check=lambda raw: (route := read(raw)) and route.time,
    read=read,
    owner=routes.owner_of,
)


def test_a_new_shape_of_record_gets_every_measure(workspace, home, monkeypatch):
    monkeypatch.setattr(producers, "FORMATS", (CHATBOT, *producers.FORMATS))
    own = Workspace(
        workspace.store, home, workspace.plan_source, (RouteRecords(CHATBOT), *PRODUCERS)
    )
    turns = [{"intent": "refund", "at": T0 + n, "turn": f"t{n}"} for n in range(3)]
    failure = {"type": "outcome", "time": T0 + 9, "requestId": "t1", "success": False}
    load(own, [*turns, failure, collision()])
    (group,) = [one for one in own.ask(measure, "point").groups if one.point == "router"]
    assert (group.requests, group.failures.hits) == (3, 1)
