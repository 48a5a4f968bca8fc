"""What tells that a record is one that was removed, whoever sends it and by whichever channel.

Tombstones keep these, so no hash here may ever change.
"""

import msgspec
from xxhash import xxh3_64_intdigest

from formats.producers import parse_stored
from formats.records import Collection, Record
from formats.routing import Collision, Route


def time_in(record_id: bytes) -> int:
    """Copies share it. It is 0 for a record with no time of its own."""
    return int.from_bytes(record_id[:6])


def fingerprint(collection: Collection, record: Record) -> int:
    return fingerprints_of_copies(collection, record)[0]


def fingerprints_of_copies(collection: Collection, record: Record) -> list[int]:
    """Its own first."""
    if collection is Collection.SCANS:  # the whole scan: with a row missing, a gate could pass
        return [_hash(msgspec.json.decode(record.body)["survey"])]  # the stored name of its id
    if collection is not Collection.EVENTS:
        return [_hash(record.id)]
    event = parse_stored(record.body, record.time)
    if not isinstance(event, Collision) or isinstance(event, Route):
        return [_hash(record.body)]
    # All that an OTel copy knows. Other events can agree on that much, but not on the candidates.
    known = (event.kind, event.strategy, event.session_id, event.request_id, event.elapsed_ms)
    lean = _hash((event.time, known))
    if event.candidates is None:
        return [lean]
    candidates = msgspec.json.decode(event.candidates)
    return [_hash((lean, [(each["schemaName"], each["actionName"]) for each in candidates])), lean]


def _hash(value: object) -> int:
    return xxh3_64_intdigest(msgspec.json.encode(value))
