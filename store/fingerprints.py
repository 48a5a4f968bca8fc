"""What tells that a record is one that was removed, whoever sends it and by whichever channel.

Tombstones keep these, so no hash here may ever change.
"""

import msgspec

from formats.event_format import lasting_hash
from formats.producers import read_event
from formats.records import Collection, Record


def time_in(record_id: bytes) -> int:
    """Copies share it. It is 0 for a record with no time of its own."""
    return int.from_bytes(record_id[:6])


def fingerprint(collection: Collection, record: Record) -> int:
    return fingerprints_of_copies(collection, record)[0]


def fingerprints_of_copies(collection: Collection, record: Record) -> list[int]:
    """Its own first."""
    if collection is Collection.SCANS:  # the whole scan: with a row missing, a gate could pass
        return [lasting_hash(msgspec.json.decode(record.body)["survey"])]  # its id
    if collection is not Collection.EVENTS:
        return [lasting_hash(record.id)]
    format_, event = read_event(record.body)
    return format_.fingerprints(event, record.time) or [lasting_hash(record.body)]
