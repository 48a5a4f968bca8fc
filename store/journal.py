"""Inserting and following, for databases that have no order of commits to resume from.

In MongoDB and Cosmos DB, ids and clocks are the writers' own, and not every server has a feed of
changes. So each collection has a journal. A writer inserts its records and then appends their ids
under the next free number. A reader that follows the numbers misses nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from typing import NamedTuple, cast
from uuid import uuid4

from formats.batching import slices
from formats.limits import BODY_BYTES
from formats.records import Collection, Record
from store.migrations import migrate
from store.protocol import CursorLost, Page, Store
from store.state import read_state, update_state

BATCH_RECORDS = 5000
_VERSION_KEY = "format"


class JournalEntry(NamedTuple):
    number: int
    batch: str  # random, and written on each of its records too
    ids: list[bytes]
    size: int  # of the records' bodies

    @property
    def cursor(self) -> str:
        # After a restore, the same number can belong to another batch.
        return f"{self.number}:{self.batch}"


class JournaledStore(ABC):
    location: str
    _prepared = False

    def insert(self, collection: Collection, records: Sequence[Record]) -> int:
        return len(self.add(collection, records))

    def add(self, collection: Collection, records: Sequence[Record]) -> list[bytes]:
        with self._ready():
            batches = slices(records, BATCH_RECORDS)
            return [id_ for some in batches for id_ in self._insert_batch(collection, some)]

    def _insert_batch(self, collection: Collection, records: Sequence[Record]) -> set[bytes]:
        batch = uuid4().hex
        by_id = {record.id: record for record in records}
        repeats = self._add(collection, list(by_id.values()), batch)
        # Dying here leaves records that no reader sees. They were not acknowledged, so they will
        # be sent again, and whoever then meets them as repeats journals them.
        known = self._journaled(collection, repeats) if repeats else set()
        if orphans := [id_ for id_ in repeats if id_ not in known]:
            self._adopt(collection, orphans, batch)
        if ids := [id_ for id_ in by_id if id_ not in known]:
            size = sum(len(by_id[id_].body) for id_ in ids)
            number = self._last_number(collection) + 1
            while not self._append(collection, JournalEntry(number, batch, ids, size)):
                number = max(number, self._last_number(collection)) + 1
        return by_id.keys() - repeats

    def follow(self, collection: Collection, cursor: str | None = None) -> Iterator[Page]:
        number = "1" if cursor is None else cursor.partition(":")[0]
        with self._ready():
            if not number.isdecimal():
                raise CursorLost
            entries = self._entries(collection, int(number))
            if cursor is not None and ((last := next(entries, None)) and last.cursor) != cursor:
                raise CursorLost
            for ids, reached in _pages(entries):
                yield Page(self._fetch(collection, ids), reached)

    @contextmanager
    def _ready(self) -> Iterator[None]:
        """Prepared on first use, so that a service can start while its store is down."""
        with self._translated_errors():
            if not self._prepared:
                self._connect()
                migrate(_Schema(self), self.location)
                self._prepared = True
            yield

    @abstractmethod
    def _connect(self) -> None:
        """Makes keyed state usable."""

    @abstractmethod
    def _create_collection(self, collection: Collection) -> None:
        """Finishes one that was begun, and leaves a whole one as it is."""

    @abstractmethod
    def _translated_errors(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into `StoreUnavailable`."""

    @abstractmethod
    def _add(self, collection: Collection, records: list[Record], batch: str) -> list[bytes]:
        """Returns the ids that were there already."""

    @abstractmethod
    def _journaled(self, collection: Collection, ids: list[bytes]) -> set[bytes]:
        """Those whose batch is in the journal."""

    @abstractmethod
    def _adopt(self, collection: Collection, ids: list[bytes], batch: str) -> None:
        """Moves records to this batch."""

    @abstractmethod
    def _last_number(self, collection: Collection) -> int:
        """0 for an empty journal. It may be out of date."""

    @abstractmethod
    def _append(self, collection: Collection, entry: JournalEntry) -> bool:
        """False if another writer took the number."""

    @abstractmethod
    def _entries(self, collection: Collection, first: int) -> Iterator[JournalEntry]:
        """From this number on, in order, skipping none."""

    @abstractmethod
    def _fetch(self, collection: Collection, ids: list[bytes]) -> list[Record]:
        """All of these that have not been deleted."""


class _Schema:
    """Keeps the format version in keyed state."""

    def __init__(self, store: JournaledStore) -> None:
        self.create_collection = store._create_collection
        unchecked = copy(store)  # a migration's own use of the store must not start another
        unchecked._prepared = True
        self._store = cast(Store, unchecked)

    def version(self) -> int:
        return read_state(self._store, _VERSION_KEY, int) or 0

    def raise_version(self, version: int) -> None:
        update_state(self._store, _VERSION_KEY, int, lambda found: max(version, found or 0))


def journal_name(collection: Collection) -> str:
    return f"{collection}_journal"


def _pages(entries: Iterable[JournalEntry]) -> Iterator[tuple[list[bytes], str]]:
    ids: list[bytes] = []
    size = 0
    for entry in entries:
        ids += entry.ids
        size += entry.size
        if len(ids) >= BATCH_RECORDS or size >= BODY_BYTES:
            yield ids, entry.cursor
            ids, size = [], 0
    if ids:
        yield ids, entry.cursor
