"""Whose a record is, as far as its own content tells."""

import re
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_intdigest

from formats.producers import ROUTE_WRITERS, parse_stored
from formats.records import Collection, Entry, Record
from formats.routing import SHORTEST_UNIQUE_ID, Collision, Event
from formats.times import DAY_MS

# In a span's attributes, or in a broken line, whose quotes are stored with a backslash.
_ID = re.compile(
    rb'"(traceId|correlationId|typeagent\.trace\.id|user|requestId)\\?" ?: ?\\?"([^"\\]{1,200})\\?"'
)


class Owner(NamedTuple):
    """A copy without a traceId is tied to its tester by links, which are hashes."""

    trace_id: str | None = None
    link: int | None = None  # what makes another copy this tester's too
    links: tuple[int, ...] = ()  # any of which makes this copy another's tester's


def owners_of(collection: Collection, record: Entry | Record) -> list[Owner]:
    if collection is Collection.EVENTS:
        parsed = record.event if isinstance(record, Entry) else None
        return [_owner_of_event(parsed or parse_stored(record.body, record.time or 0))]
    found = [(field, value.decode(errors="replace")) for field, value in _ID.findall(record.body)]
    # Only a broken route record's `user` is a tester. In a span it could be anything.
    unread = (b"requestId",) if collection is Collection.QUARANTINE else (b"requestId", b"user")
    traces = [Owner(value) for field, value in found if field not in unread]
    return traces or [Owner(links=(_link(id_),)) for field, id_ in found if field == b"requestId"]


def _owner_of_event(event: Event) -> Owner:
    if event.producer in ROUTE_WRITERS:
        return Owner(event.trace_id)
    links, own, id_ = [], None, event.request_id
    if isinstance(event, Collision):
        where = (event.kind, event.strategy, event.session_id, id_)
        links.append(own := _link((event.time, *where, event.elapsed_ms)))
    if id_:
        day = event.time // DAY_MS
        anywhere = _link(id_)
        nearby = [_link((id_, event.session_id, day + step)) for step in (0, -1, 1)]
        links = [anywhere, *nearby, *links]
        if event.trace_id:  # only a traceId spreads over a request
            own = anywhere if len(id_) >= SHORTEST_UNIQUE_ID else nearby[0]
    return Owner(event.trace_id, own, tuple(links))


def _link(identity: object) -> int:
    """Tombstones keep these, so the hash must never change."""
    return xxh3_64_intdigest(msgspec.json.encode(identity))
