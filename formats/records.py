"""What decoders produce and what the store keeps."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct
from xxhash import xxh3_128_digest


class Collection(StrEnum):
    """A new one needs a migration, in `store/migrations.py`."""

    EVENTS = "events"
    QUARANTINE = "quarantine"
    SCANS = "surveys"  # and probe runs and the like. Stores know it by its first name
    SPANS = "spans"
    RESOLUTIONS = "resolutions"
    LABELS = "labels"  # which action a reviewer says that a request meant


class Record(Struct, array_like=True, frozen=True, order=True, gc=False):
    """A stored document. It is never updated."""

    id: bytes
    time: int
    received_at: int
    uploader: str | None
    key: str | None
    body: bytes


class Entry(Struct, gc=False):
    """A decoded record that is ready to be stored."""

    collection: Collection
    time: int | None  # when it happened; None where only the time of receipt is known
    body: bytes  # masked JSON
    key: str | None = None  # what `Store.find` finds it by, together with its siblings
    identity: bytes | None = None  # what makes it a repeat, where not its content and uploader
    counted: bool = True  # False for a container's own header, which is none of its rows

    def to_record(self, uploader: str | None, received_at: int) -> Record:
        identity = self.identity or (uploader or "").encode() + b"\0" + self.body
        # Ids that begin with the time land side by side in an index: 3x faster to insert.
        record_id = (self.time or 0).to_bytes(6) + xxh3_128_digest(identity)
        return Record(
            record_id, self.time or received_at, received_at, uploader, self.key, self.body
        )


class Rejection(Struct, gc=False):
    """Input that is no valid record."""

    reason: str
    text: bytes = b""
    line: int = 1


class Decoded(Struct):
    entries: list[Entry] = []
    rejections: list[Rejection] = []

    def add(self, items: Iterable[Entry | Rejection], line: int | None = None) -> "Decoded":
        """Rejections get the container's line, or without one their position in it."""
        for position, item in enumerate(items, 1):
            if isinstance(item, Entry):
                self.entries.append(item)
            else:
                self.rejections.append(Rejection(item.reason, item.text, line or position))
        return self
