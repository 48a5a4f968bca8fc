"""Whose a record is, as far as its own content tells."""

import re
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_intdigest

from formats.records import Collection
from formats.typeagent.events import COLLISION, parse_event

# In a span's attributes, or in a broken line, whose quotes are stored with a backslash.
_ID = re.compile(
    rb'"(traceId|correlationId|typeagent\.trace\.id|requestId)\\?" ?: ?\\?"([^"\\]{1,200})\\?"'
)


class Owner(NamedTuple):
    """A copy without a traceId is tied to its tester by one of the two links, which are hashes."""

    trace_id: str | None = None
    request: int | None = None
    collision: int | None = None

    @property
    def link(self) -> int | None:
        """What makes another copy this tester's too. Only a traceId spreads over a request."""
        return (self.request if self.trace_id else None) or self.collision


def owners_of(collection: Collection, body: bytes) -> list[Owner]:
    if collection is Collection.EVENTS:
        return [_owner_of_event(body)]
    found = [(field, value.decode(errors="replace")) for field, value in _ID.findall(body)]
    traces = [Owner(value) for field, value in found if field != b"requestId"]
    return traces or [Owner(request=_link(value)) for _, value in found]


def _owner_of_event(body: bytes) -> Owner:
    event = parse_event(body)
    each, collision = event.payload, None
    if event.name == COLLISION:
        where = (each.kind, each.strategy, each.session_id, each.request_id)
        collision = _link((event.time, *where, each.elapsed_ms))
    return Owner(each.trace_id, _link(each.request_id) if each.request_id else None, collision)


def _link(identity: object) -> int:
    """Tombstones keep these, so the hash must never change."""
    return xxh3_64_intdigest(msgspec.json.encode(identity))
