"""The producers of events, and the one way from a record's bytes to its event."""

from collections.abc import Callable
from typing import NamedTuple

from formats import carried, routes
from formats.errors import BadInput
from formats.event_limits import check_limits
from formats.limits import NAME_CHARACTERS
from formats.records import Collection, Entry
from formats.routing import ROUTER, TYPEAGENT, Event
from formats.typeagent import events as typeagent
from formats.typeagent.vocabulary import KINDS


class Producer(NamedTuple):
    name: str
    # None for a record of another producer, and `BadInput` for a faulty one of its own.
    parse: Callable[[bytes], Event | None]
    shapes: str  # what it reads, for the message about a record that nobody does
    points: tuple[str, ...]  # those that are known before any event has them
    # Whether it writes `Route`s. Each record then names its own tester, and ids may be used again.
    writes_routes: bool = False


# The first that can read a record has it.
PRODUCERS = (
    Producer(ROUTER, routes.parse, routes.SHAPES, (routes.POINT,), writes_routes=True),
    Producer(TYPEAGENT, typeagent.parse, typeagent.SHAPES, KINDS),
)

KNOWN_POINTS = [point for each in PRODUCERS for point in each.points]
ROUTE_WRITERS = [each.name for each in PRODUCERS if each.writes_routes]
UNKNOWN_FORMAT = (
    f"is in no known format: expected {', '.join(each.shapes for each in PRODUCERS)}, "
    "a scan, probe results or a trace"
)
_EVENTS = Collection.EVENTS  # looking up an enum's member is slow before Python 3.12
_PARSERS = [each.parse for each in PRODUCERS]


def event_entry(body: bytes) -> Entry:
    event = _parse(body)
    if len(body) > NAME_CHARACTERS:  # a shorter record cannot pass any limit
        check_limits(event)
    return Entry(_EVENTS, event.time, body, None, None, True, event)


def _parse(body: bytes) -> Event:
    fault = None
    for parse in _PARSERS:
        try:
            if (event := parse(body)) is not None:
                return event
        except BadInput as error:
            fault = fault or str(error)
    raise BadInput(fault or UNKNOWN_FORMAT)


def parse_stored(body: bytes, time: int) -> Event:
    """The store also holds Tiebreak's own records, and some that only an earlier release let in."""
    try:
        return _parse(body)
    except BadInput:
        return carried.parse(body) or typeagent.unnamed_line(body, time)
