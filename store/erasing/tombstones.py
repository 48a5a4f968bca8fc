"""What was removed on purpose and may not come back. Names are kept only as salted hashes."""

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
from formats.identity import fingerprints_of, owners_of
from formats.records import Collection, Entry, Record
from formats.times import now_ms
from store.protocol import State, Store
from store.state import read_states, update_state

# Scans and probe results describe the assistant rather than its use, and may be a baseline.
# Labels are people's work, and hold for later requests too.
EXPIRING = frozenset(Collection) - {Collection.SCANS, Collection.LABELS}

KEY = "tombstones"
LINKS = f"{KEY}/links/"
_STATE_BYTES = 2**20
_LINKS_PER_VALUE = 40_000  # keeps a value below that


class Person(Struct, eq=False, omit_defaults=True):
    users: set[str] = field(name="traces", default_factory=set)
    uploaders: set[str] = set()
    sessions: set[str] = set()  # by `session_name`
    is_user: bool = field(name="has_trace", default=False)  # a record named them
    links: list[str] = []  # keys of the lists of their `Owner.link`s


class Stored(Struct):
    version: int = 1
    salt: bytes = field(default_factory=lambda: secrets.token_bytes(16))
    changed_at: int = 0  # tells which of two copies is the later
    expired_before: int = 0
    lifted_from: int = 0  # the latest cutoff that has since been lowered
    people: list[Person] = field(name="testers", default_factory=list)
    removed: dict[str, list[int]] = {}  # by record id, the fingerprints of its copies

    def hashed(self, name: str) -> str:
        return _hashed(self.salt, name)


@lru_cache(4096)
def _hashed(salt: bytes, name: str) -> str:
    return blake2b(name.encode(errors="replace"), salt=salt, digest_size=16).hexdigest()


def session_name(session: str, sender: str | None = None) -> str:
    """Ids of sessions can be counters or dates, so one is known together with whose it is."""
    return f"session {session} of {sender}" if sender else f"session {session}"


class Tombstones:
    def __init__(self, stored: Stored, links: dict[str, list[int]]) -> None:
        self.stored, self._hashed, people = stored, stored.hashed, stored.people
        self._users = {user: person for person in people for user in person.users}
        self._uploaders = {name: person for person in people for name in person.uploaders}
        self._sessions = {name: person for person in people for name in person.sessions}
        self.links = {
            link: person
            for person in people
            for key in person.links
            for link in links.get(key.removeprefix(LINKS), ())
        }
        self.is_empty = not (people or stored.removed or stored.expired_before)
        self._removed = {copy for copies in stored.removed.values() for copy in copies}
        self._removed_times = {_time_in(bytes.fromhex(id_)) for id_ in stored.removed}

    def refuses(self, entry: Entry, uploader: str | None) -> bool:
        collection, time = entry.collection, entry.time or 0
        if 0 < time < self.stored.expired_before and collection in EXPIRING:
            return True
        if time in self._removed_times and self.is_removed(
            collection, entry.to_record(uploader, 0)
        ):
            return True
        return bool(self._users and self.claimant(owners_of(collection, entry), uploader))

    def is_removed(self, collection: Collection, record: Record) -> bool:
        """Whether this is a record that was removed singly, or a copy of one."""
        at_its_time = _time_in(record.id) in self._removed_times
        return at_its_time and fingerprints_of(collection, record)[0] in self._removed

    def claimant(self, owners: Iterable[Owner], uploader: str | None) -> Person | None:
        """The forgotten person whose record this is."""
        if uploader and (person := self._uploaders.get(self._hashed(uploader))):
            return person
        for owner in owners:
            if owner.user and (person := self.user(owner.user)):
                return person
            if self._sessions and owner.session:
                name = session_name(owner.session, owner.user or uploader)
                if person := self._sessions.get(self._hashed(name)):
                    return person
            for link in owner.links:
                # Where they have a name of their own, a copy that bears another is not theirs.
                if (person := self.links.get(link)) and not (person.is_user and owner.user):
                    return person
        return None

    def user(self, name: str) -> Person | None:
        return self._users.get(self._hashed(name))

    def named(self, name: str) -> Person | None:
        return self.user(name) or self._uploaders.get(self._hashed(name))


def _time_in(record_id: bytes) -> int:
    """Copies share it. It is 0 for a record with no time of its own."""
    return int.from_bytes(record_id[:6])


def read_tombstones(store: Store) -> Tombstones:
    """One read of the store, unless they have changed."""
    return _load(store, store.get_state(KEY))  # type: ignore[arg-type]


@lru_cache(1)
def _load(store: Store, state: State | None) -> Tombstones:
    if state is None:
        return Tombstones(Stored(), {})
    stored = msgspec.json.decode(state.value, type=Stored)
    return Tombstones(stored, read_states(store, LINKS, list[int]))


def expired_before(store: Store) -> int:
    return read_tombstones(store).stored.expired_before


def change_tombstones(store: Store, change: Callable[[Stored], object]) -> None:
    def changed(stored: Stored | None) -> Stored:
        change(stored := stored or Stored())
        stored.changed_at = max(now_ms(), stored.changed_at + 1)
        if len(msgspec.json.encode(stored)) > _STATE_BYTES:
            raise TooLarge("the list of what was forgotten and removed is full, at 1 MiB")
        return stored

    update_state(store, KEY, Stored, changed)


def add_links(store: Store, person: Person, links: set[int]) -> None:
    """So that records which say nothing of their owner are still known to be this person's."""
    keys, last = [], person.links[-1] if person.links else None

    def joined(known: list[int] | None) -> list[int] | None:
        fits = len(known or ()) + len(links) <= _LINKS_PER_VALUE
        return [*(known or ()), *links] if fits else None

    if not (last and update_state(store, last, list[int], joined)):
        for some in slices(sorted(links), _LINKS_PER_VALUE):
            keys.append(key := LINKS + uuid4().hex)
            store.put_state(key, msgspec.json.encode(some), None)

    def change(stored: Stored) -> None:
        for same in stored.people:
            if same.users & person.users:
                same.links += keys

    change_tombstones(store, change)


def tombstone_record(store: Store, collection: Collection, record: Record) -> None:
    removed = {record.id.hex(): fingerprints_of(collection, record)}
    change_tombstones(store, lambda stored: stored.removed.update(removed))


def readmit(store: Store, name: str) -> bool:
    """A person's name or a removed record's id. Says whether it had a tombstone."""
    tombstones = read_tombstones(store)
    if name.lower() in tombstones.stored.removed:
        change_tombstones(store, lambda stored: stored.removed.pop(name.lower(), None))
        return True
    if (person := tombstones.named(name)) is None:
        return False

    def change(stored: Stored) -> None:
        stored.people = [other for other in stored.people if other.users != person.users]

    change_tombstones(store, change)
    for key in person.links:
        store.delete_state(key)
    return True
