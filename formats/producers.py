"""The formats of events that are taken in. A new one is registered here."""

from collections.abc import Callable, Sequence
from typing import Any

from formats import routes
from formats.errors import BadInput
from formats.event_format import EventFormat
from formats.records import Collection, Entry
from formats.typeagent import events as typeagent

Check = Callable[[bytes], int | None]

# These read their events as route and outcome records, and so need no code in `analytics`.
ROUTE_FORMATS: tuple[EventFormat[routes.RoutersRecord], ...] = (routes.FORMAT,)
# The first that can read a record has it.
FORMATS: tuple[EventFormat[Any], ...] = (*ROUTE_FORMATS, typeagent.FORMAT)

UNKNOWN_FORMAT = (
    f"is in no known format: expected {', '.join(format_.shapes for format_ in FORMATS)}, "
    "a scan, probe results or a trace"
)
_EVENTS = Collection.EVENTS  # looking up an enum's member is slow before Python 3.12
_CHECKS = [format_.check for format_ in FORMATS]


def checks_for(bodies: Sequence[bytes]) -> list[Check]:
    return [format_.check for format_ in FORMATS if format_.may_have(bodies)]


def event_entry(body: bytes) -> Entry:
    fault = None
    for check in _CHECKS:
        try:
            if (time := check(body)) is not None:
                return Entry(_EVENTS, time, body)
        except BadInput as error:
            fault = fault or str(error)
    raise BadInput(fault or UNKNOWN_FORMAT)


def read_event(body: bytes) -> tuple[EventFormat[Any], Any]:
    """A stored event, with its format."""
    for format_ in FORMATS:
        if (event := format_.read(body)) is not None:
            return format_, event
    raise BadInput(f"a stored event {UNKNOWN_FORMAT}")
