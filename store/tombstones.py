"""What was removed on purpose and may not come back: testers, single records, expired records."""

import secrets
from collections.abc import Callable, Iterable
from functools import lru_cache
from hashlib import blake2b
from uuid import uuid4

import msgspec
from msgspec import Struct, field

from formats.batching import slices
from formats.errors import TooLarge
from formats.event_format import Owner
from formats.records import Collection, Entry, Record
from store.fingerprints import fingerprint, fingerprints_of_copies, time_in
from store.ownership import owners_of
from store.protocol import State, Store
from store.state import read_state, update_state

# Scans and probe results describe the assistant rather than its use, and may be a baseline.
# Labels are people's work, and hold for later requests too.
EXPIRING = frozenset(Collection) - {Collection.SCANS, Collection.LABELS}

_KEY = "tombstones"
_LINKS = "tombstones/links/"
_LINKS_PER_VALUE = 40_000  # keeps a value below 1 MiB
_MOST_REMOVED = 5000  # likewise


class _Tester(Struct):
    """Names and traceIds are salted hashes."""

    traces: set[str] = set()
    uploaders: set[str] = set()
    has_trace: bool = False
    links: list[str] = []  # keys of the lists of their `Owner.link`s


class _Stored(Struct):
    version: int = 1
    salt: bytes = field(default_factory=lambda: secrets.token_bytes(16))
    expired_before: int = 0
    testers: list[_Tester] = []
    removed: dict[str, list[int]] = {}  # by record id, the fingerprints of its copies

    def hashed(self, name: str) -> str:
        return _hashed(self.salt, name)

    def tester(self, name: str) -> _Tester | None:
        hashed = self.hashed(name)
        return next((each for each in self.testers if hashed in each.traces | each.uploaders), None)


@lru_cache(4096)
def _hashed(salt: bytes, name: str) -> str:
    return blake2b(name.encode(errors="replace"), salt=salt, digest_size=16).hexdigest()


class Tombstones:
    def __init__(self, store: Store, stored: _Stored) -> None:
        self.expired_before = stored.expired_before
        self._stored = stored
        self._traces = {trace for each in stored.testers for trace in each.traces}
        self._uploaders = {uploader for each in stored.testers for uploader in each.uploaders}
        self._removed = {each for own in stored.removed.values() for each in own}
        self._removed_times = {time_in(bytes.fromhex(each)) for each in stored.removed}
        self._links: dict[int, bool] = {}  # with whether the tester's traceId is known
        for tester in stored.testers:
            for key in tester.links:
                links = read_state(store, key, list[int]) or ()
                self._links |= dict.fromkeys(links, tester.has_trace)

    def refuses(self, entry: Entry, uploader: str | None) -> bool:
        if entry.time and entry.time < self.expired_before and entry.collection in EXPIRING:
            return True
        if (entry.time or 0) in self._removed_times and self.is_removed(
            entry.collection, entry.to_record(uploader, 0)
        ):
            return True
        return bool(self._stored.testers) and self.claims(entry.collection, entry, uploader)

    def is_removed(self, collection: Collection, record: Record) -> bool:
        """Whether this is a record that was removed singly, or a copy of one."""
        at_its_time = time_in(record.id) in self._removed_times
        return at_its_time and fingerprint(collection, record) in self._removed

    def covers_record(self, record_id: bytes) -> bool:
        return record_id.hex() in self._stored.removed

    def claims(self, collection: Collection, record: Entry | Record, uploader: str | None) -> bool:
        """Whether this is a forgotten tester's."""
        if uploader and self._stored.hashed(uploader) in self._uploaders:
            return True
        return any(map(self._is_forgotten, owners_of(collection, record)))

    def _is_forgotten(self, owner: Owner) -> bool:
        if owner.user and self.covers_trace(owner.user):
            return True
        has_trace = next((self._links[each] for each in owner.links if each in self._links), None)
        # Where the tester's traceId is known, a copy that bears another is somebody else's.
        return has_trace is not None and not (has_trace and owner.user)

    def covers_trace(self, trace_id: str) -> bool:
        return self._stored.hashed(trace_id) in self._traces

    def covers(self, name: str) -> bool:
        return self._stored.tester(name) is not None


def read_tombstones(store: Store) -> Tombstones | None:
    """One read of the store, unless they have changed. None where there never were any."""
    state = store.get_state(_KEY)
    return None if state is None else _load(store, state)  # type: ignore[arg-type]


@lru_cache(1)
def _load(store: Store, state: State) -> Tombstones:
    return Tombstones(store, msgspec.json.decode(state.value, type=_Stored))


def expired_before(store: Store) -> int:
    tombstones = read_tombstones(store)
    return tombstones.expired_before if tombstones else 0


def expire_before(store: Store, time: int) -> None:
    def change(stored: _Stored) -> None:
        stored.expired_before = time

    _update(store, change)


def tombstone_tester(
    store: Store, name: str, traces: Iterable[str], uploaders: Iterable[str], *, has_trace: bool
) -> None:
    """Adds to the tombstone that `name` already has. A name counts as a traceId too."""

    def change(stored: _Stored) -> None:
        if (tester := stored.tester(name)) is None:
            stored.testers.append(tester := _Tester())
        tester.traces |= set(map(stored.hashed, (name, *traces)))
        tester.uploaders |= set(map(stored.hashed, uploaders))
        tester.has_trace |= has_trace

    _update(store, change)


def tombstone_links(store: Store, name: str, links: set[int]) -> None:
    """So that copies which say nothing of their tester are still known to be this one's."""
    keys = []
    for some in slices(sorted(links), _LINKS_PER_VALUE):
        keys.append(key := _LINKS + uuid4().hex)
        store.put_state(key, msgspec.json.encode(some), None)

    def change(stored: _Stored) -> None:
        if tester := stored.tester(name):
            tester.links += keys

    _update(store, change)


def tombstone_record(store: Store, collection: Collection, record: Record) -> None:
    def change(stored: _Stored) -> None:
        stored.removed[record.id.hex()] = fingerprints_of_copies(collection, record)
        if len(stored.removed) > _MOST_REMOVED:
            raise TooLarge(f"{_MOST_REMOVED:,} records were removed singly, which is the limit")

    _update(store, change)


def lift_record_tombstone(store: Store, record_id: str) -> bool:
    """Says whether there was one."""

    def change(stored: _Stored) -> None:
        stored.removed.pop(record_id, None)

    if found := record_id in (read_state(store, _KEY, _Stored) or _Stored()).removed:
        _update(store, change)
    return found


def lift_tombstone(store: Store, name: str) -> bool:
    """Says whether there was one."""
    tester = (read_state(store, _KEY, _Stored) or _Stored()).tester(name)
    if tester is None:
        return False

    def change(stored: _Stored) -> None:
        stored.testers = [each for each in stored.testers if each is not stored.tester(name)]

    _update(store, change)
    for key in tester.links:
        store.delete_state(key)
    return True


def _update(store: Store, change: Callable[[_Stored], None]) -> None:
    def changed(stored: _Stored | None) -> _Stored:
        change(stored := stored or _Stored())
        return stored

    update_state(store, _KEY, _Stored, changed)
