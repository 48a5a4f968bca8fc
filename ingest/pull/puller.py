"""Brings a source's documents into the store.

Reconciling goes through all of the source's ids and so misses nothing. Between two such passes,
the source's changes keep the store current at little cost. Progress is saved only after the
documents are stored: dying in between reads them again, which the store ignores.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from formats.batching import slices
from formats.decoding import decode_values
from formats.errors import BadInput
from formats.times import now_ms
from ingest.intake import Outcome, take
from ingest.pull.chunks import chunks
from ingest.pull.source import Document, Source
from store.opening import NO_DATABASE_ADDRESS, is_cosmos, is_mongo, unquoted
from store.protocol import CursorLost, Store
from store.state import read_state, update_state

_FETCH_DOCUMENTS = 1000
_RECENT_IDS = 100_000
_CHUNKS_KEY = "stretches"  # as the first release stored it
_MOST_DIGESTS = 45_000  # what fits in a state's 1 MiB; chunks past these are read each time
_SAVE_SECONDS = 1
_REST_FACTOR = 50  # going through the ids takes up about a fiftieth of the time
_LONGEST_REST_SECONDS = 3600


def open_source(address: str, database: str | None, collection: str) -> Source:
    """Does not connect."""
    address = unquoted(address)
    if is_mongo(address):
        from ingest.pull.mongo import MongoSource

        return MongoSource(address, database, collection)
    if address.lower().startswith("https://") and not is_cosmos(address):
        address = f"AccountEndpoint={address}"  # as TypeAgent's COSMOSDB_CONNECTION_STRING has it
    if is_cosmos(address):
        from ingest.pull.cosmos import CosmosSource

        return CosmosSource(address, database, collection)
    raise BadInput(f"the source to pull from {NO_DATABASE_ADDRESS}")


class _Position(Struct, frozen=True):
    cursor: str
    reconcile_at: int = 0


@dataclass
class Puller:
    store: Store
    source: Source
    on_stored: Callable[[Outcome], object]
    stopping: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self._key = f"pull/{xxh3_64_hexdigest(self.source.location.encode())}"
        self._has_reconciled = False
        self._saved: _Position | None = None
        # Changes overlap with each other and with reconciling. This keeps that out of the tally.
        self._recent: OrderedDict[str, None] = OrderedDict()

    def start_over(self) -> None:
        """The next pass reads every document, even those that were pulled before."""
        self._save_digests([])

    def reconcile(self) -> None:
        """Stores everything that the source holds now."""
        with self.source.connected():
            self._reconcile()

    def catch_up(self) -> None:
        """Stores what is new. Reconciles too at first, and then when that is due."""
        with self.source.connected():
            position = self._follow()
            if self._has_reconciled and now_ms() < position.reconcile_at:
                return
            rest = min(_REST_FACTOR * self._reconcile(), _LONGEST_REST_SECONDS)
            if not self.stopping.is_set():
                self._has_reconciled = True
                self._save_position(_Position(position.cursor, now_ms() + int(rest * 1000)))

    def _follow(self) -> _Position:
        position = read_state(self.store, f"{self._key}/position", _Position)
        if position != self._saved:  # the store may have been restored, and lack the recent ones
            self._recent.clear()
        try:
            if position is None:
                raise CursorLost
            for documents, cursor in self.source.changes(position.cursor):
                self._take([each for each in documents if repr(each.id) not in self._recent])
                position = self._save_position(_Position(cursor, position.reconcile_at))
                if self.stopping.is_set():
                    break
        except CursorLost:
            # Taken before reconciling, so that what arrives meanwhile comes after it.
            position = self._save_position(_Position(self.source.cursor_now()))
        return position

    def _reconcile(self) -> float:
        """Returns the seconds that it would have taken with nothing new to store."""
        earlier = read_state(self.store, f"{self._key}/{_CHUNKS_KEY}", list[int]) or []
        pulled: list[int] = []
        started = saved_at = time.monotonic()
        storing = 0.0
        for digest, unread in chunks(self.source.ids(), set(earlier)):
            listed_at = time.monotonic()
            if self._read([id_ for id_ in unread if repr(id_) not in self._recent]):
                pulled.append(digest)
            if self.stopping.is_set():
                pulled += earlier
                break
            if unread and listed_at - saved_at > _SAVE_SECONDS:
                self._save_digests(pulled + earlier)
                saved_at = listed_at
            storing += time.monotonic() - listed_at
        listing = time.monotonic() - started - storing
        if pulled != earlier:
            self._save_digests(pulled)
        return listing

    def _read(self, ids: list[object]) -> bool:
        """Says whether all were found. A replica that is behind may lack some."""
        found = 0
        for some in slices(ids, _FETCH_DOCUMENTS):
            documents = self.source.fetch(some)
            self._take(documents)
            found += len(documents)
        return found >= len(ids)

    def _take(self, documents: list[Document]) -> None:
        if not documents:
            return
        decoded = decode_values(list(enumerate((each.text for each in documents), 1)))
        for rejection in decoded.rejections:
            # Its place in a page says nothing, and would quarantine it anew each time it is read.
            rejection.reason += f" (in document {documents[rejection.line - 1].id!s:.80})"
            rejection.line = 1
        self.on_stored(take(self.store, decoded, None, self.source.location))
        self._recent.update((repr(each.id), None) for each in documents)
        while len(self._recent) > _RECENT_IDS:
            self._recent.popitem(last=False)

    # Whichever of two pulls writes last, what it saves is true.

    def _save_position(self, position: _Position) -> _Position:
        update_state(self.store, f"{self._key}/position", _Position, lambda _: position)
        self._saved = position
        return position

    def _save_digests(self, digests: list[int]) -> None:
        kept = list(dict.fromkeys(digests))[:_MOST_DIGESTS]
        update_state(self.store, f"{self._key}/{_CHUNKS_KEY}", list[int], lambda _: kept)
