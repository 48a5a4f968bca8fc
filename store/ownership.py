"""Whose a record is, as far as its own content tells."""

import re

from formats.event_format import Owner, lasting_hash
from formats.producers import read_event
from formats.records import Collection, Entry, Record

# In a span's attributes, or in a broken line, whose quotes are stored with a backslash.
_ID = re.compile(
    rb'"(traceId|correlationId|typeagent\.trace\.id|user|requestId)\\?" ?: ?\\?"([^"\\]{1,200})\\?"'
)


def owners_of(collection: Collection, record: Entry | Record) -> list[Owner]:
    if collection is Collection.EVENTS:
        format_, event = read_event(record.body)
        return [format_.owner(event, record.time or 0)]
    found = [(field, value.decode(errors="replace")) for field, value in _ID.findall(record.body)]
    # Only a broken route record's `user` is a tester. In a span it could be anything.
    unread = (b"requestId",) if collection is Collection.QUARANTINE else (b"requestId", b"user")
    traces = [Owner(value) for field, value in found if field not in unread]
    requests = (id_ for field, id_ in found if field == b"requestId")
    return traces or [Owner(links=(lasting_hash(id_),)) for id_ in requests]
