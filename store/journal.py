"""Inserting and following, for databases that have no order of commits to resume from.

In MongoDB and Cosmos DB, ids and clocks are the writers' own, and not every server has a feed of
changes. So each collection has a journal. A writer inserts its records and then appends their ids
under the next free number. A reader that follows the numbers misses nothing.

Pruning moves old entries onto their records, where they last only as long as the records do.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from itertools import chain, groupby, takewhile
from operator import itemgetter
from typing import NamedTuple, cast
from uuid import uuid4

from formats.batching import slices
from formats.limits import BODY_BYTES
from formats.records import Collection, Record
from formats.times import now_ms
from store import pruning
from store.migrations import migrate
from store.protocol import CursorLost, Page, Store
from store.state import read_state, update_state

BATCH_RECORDS = 5000
ENTRIES_A_READ = 100
_VERSION_KEY = "format"


class JournalEntry(NamedTuple):
    number: int
    batch: str  # when it began and a random part; written on each of its records too
    ids: list[bytes]
    size: int  # of the records' bodies

    @property
    def cursor(self) -> str:
        # After a restore, the same number can belong to another batch.
        return f"{self.number}:{self.batch}"


class EntryCopy(NamedTuple):
    """What a record keeps of the last pruned entry that listed it."""

    number: int
    batch: str
    size: int


class RecordBatch(NamedTuple):
    batch: str
    copied_batch: str | None  # of its `EntryCopy`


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
        batch = f"{now_ms():013}-{uuid4().hex}"
        by_id = {record.id: record for record in records}
        repeats = self._add(collection, list(by_id.values()), batch)
        # Dying here leaves records that no reader sees. They were not acknowledged, so they will
        # be sent again, and whoever then meets them as repeats journals them.
        known = self._journaled(collection, repeats) if repeats else set()
        if orphans := [id_ for id_ in repeats if id_ not in known]:
            self._adopt(collection, orphans, batch)
        if ids := [id_ for id_ in by_id if id_ not in known]:
            size = sum(len(by_id[id_].body) for id_ in ids)
            self._append_next(collection, JournalEntry(0, batch, ids, size))
        return by_id.keys() - repeats

    def _append_next(self, collection: Collection, entry: JournalEntry) -> None:
        number = 0
        while True:
            number = max(number, self._last_number(collection)) + 1
            appended = self._append(collection, entry._replace(number=number))
            # A writer that stalled may find a number free because it has been pruned since. No
            # reader would see that entry. So whoever uses an entry reads the floor afterwards.
            if appended and number > self._floor(collection):
                return

    def _journaled(self, collection: Collection, ids: list[bytes]) -> set[bytes]:
        """Those whose batch is in the journal, or was until it was pruned."""
        found = self._batches_of(collection, ids)
        live: set[str] = set()
        if batches := {each.batch for each in found.values() if each.batch != each.copied_batch}:
            numbered = self._numbers_of(collection, list(batches))
            floor = self._floor(collection)
            live = {batch for batch, number in numbered if number > floor}
        return {id_ for id_, (batch, copied) in found.items() if batch == copied or batch in live}

    def follow(self, collection: Collection, cursor: str | None = None) -> Iterator[Page]:
        with self._ready():
            entries = (
                self._entries_from(collection, 1)
                if cursor is None
                else self._entries_after(collection, cursor)
            )
            for page in _pages(entries):
                ids = [id_ for entry in page for id_ in entry.ids]
                yield Page(self._fetch(collection, ids), page[-1].cursor)

    def _entries_after(self, collection: Collection, cursor: str) -> Iterator[JournalEntry]:
        digits, _, batch = cursor.partition(":")
        if not digits.isdecimal():
            raise CursorLost
        entries = self._entries_from(collection, number := int(digits))
        first = next(entries, None)
        if first and first.cursor == cursor:
            return entries
        if not first or first.number == number or not 0 < number <= self._floor(collection):
            raise CursorLost
        # The entry was pruned and its records deleted, as by retention. Had the store been
        # restored instead, what came before it would have been written after the cursor's batch.
        before = self._last_copy(collection, number)
        if before and _began(before.batch) >= _began(batch):
            raise CursorLost
        return chain([first], entries)

    def _entries_from(self, collection: Collection, first: int) -> Iterator[JournalEntry]:
        """In order. A pruned entry lists only the records that are left."""
        while True:
            entries = self._entries(collection, first)
            if first <= (floor := self._floor(collection)):
                for entry, own in groupby(self._copies(collection, first, floor), itemgetter(0)):
                    ids = [id_ for _, id_ in own]
                    yield JournalEntry(entry.number, entry.batch, ids, entry.size)
                first = floor + 1
                continue
            yield from entries
            if len(entries) < ENTRIES_A_READ:
                return
            first += len(entries)

    def prune(self, collection: Collection, is_stopping: Callable[[], bool] = bool) -> None:
        """Takes each old entry one step further. Safe to kill, and to run on two nodes at once."""
        store = cast(Store, self)
        with self._ready():
            before = pruning.read_pruning(store, collection)
            if not before.is_due():
                return
            if before.floor:
                self._delete_entries(collection, before.floor)
            if before.copied > before.floor:
                pruning.advance(store, collection, floor=before.copied)
            last = self._last_number(collection) - pruning.KEPT_ENTRIES
            if last <= before.copied:
                return
            onward = self._entries_from(collection, before.copied + 1)
            for page in _pages(takewhile(lambda entry: entry.number <= last, onward)):
                if is_stopping():
                    return
                copies = {
                    id_: EntryCopy(entry.number, entry.batch, entry.size)
                    for entry in page
                    for id_ in entry.ids
                }
                self._write_copies(collection, copies)
                pruning.advance(store, collection, copied=page[-1].number)

    def _floor(self, collection: Collection) -> int:
        return pruning.read_pruning(cast(Store, self), collection).floor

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
    def _batches_of(self, collection: Collection, ids: list[bytes]) -> dict[bytes, RecordBatch]:
        """Of those that are stored."""

    @abstractmethod
    def _numbers_of(self, collection: Collection, batches: list[str]) -> list[tuple[str, int]]:
        """The batch and number of each entry that the journal has for these."""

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
    def _entries(self, collection: Collection, first: int) -> list[JournalEntry]:
        """Up to `ENTRIES_A_READ` from this number on, in order, skipping none above the floor."""

    @abstractmethod
    def _delete_entries(self, collection: Collection, last: int) -> None: ...

    @abstractmethod
    def _write_copies(self, collection: Collection, copies: dict[bytes, EntryCopy]) -> None:
        """Leaves a record that has a later copy as it is: moving back, it could pass a reader."""

    @abstractmethod
    def _copies(
        self, collection: Collection, first: int, last: int
    ) -> Iterator[tuple[EntryCopy, bytes]]:
        """Each with its record's id, in the order of their numbers."""

    @abstractmethod
    def _last_copy(self, collection: Collection, last: int) -> EntryCopy | None:
        """The one with the highest number up to this."""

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


def _began(batch: str) -> str:
    """Empty for a batch of the first release, which is only random."""
    return batch.rpartition("-")[0]


def _pages(entries: Iterable[JournalEntry]) -> Iterator[list[JournalEntry]]:
    page: list[JournalEntry] = []
    records = size = 0
    for entry in entries:
        page.append(entry)
        records += len(entry.ids)
        size += entry.size
        if records >= BATCH_RECORDS or size >= BODY_BYTES:
            yield page
            page, records, size = [], 0, 0
    if page:
        yield page
