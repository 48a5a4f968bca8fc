"""Works out whom a typed name stands for, and writes their tombstone."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from formats.errors import BadInput, NotFound
from formats.identity import owners_of
from formats.records import Collection
from store.erasing.sweeping import all_records
from store.erasing.tombstones import (
    Person,
    Stored,
    Tombstones,
    add_links,
    change_tombstones,
    read_tombstones,
    session_name,
)
from store.protocol import Store

_SESSION = session_name("")
_NAMED_IN_ERRORS = 20

_Senders = Counter[tuple[str | None, str | None]]  # records, by their user and uploader


@dataclass(frozen=True)
class Identity:
    typed: str
    names: set[str]  # as typed, and as `testers` lists it
    records: int  # that name them. Nameless copies are found later
    users: set[str] = field(default_factory=set)
    uploaders: set[str] = field(default_factory=set)
    sessions: set[str] = field(default_factory=set)
    is_user: bool = False


def identify(
    store: Store, name: str, links: Mapping[str, str | None], names: Mapping[str, str]
) -> Identity:
    """`links` has the user that an uploader stands for, and `names` what a user is listed as."""
    if name.startswith(_SESSION):
        found = _session(store, name.removeprefix(_SESSION).strip())
    else:
        found = _person(store, name, links, names)
    if not (found.records or found.users or read_tombstones(store).named(name)):
        raise NotFound(
            f"no tester is called {name}; `tiebreak testers` lists them. "
            'Name a session as "session ID"'
        )
    return found


def _person(
    store: Store, name: str, links: Mapping[str, str | None], names: Mapping[str, str]
) -> Identity:
    senders, uploads = _Senders(), set()
    for collection, record in all_records(store):
        for user in {owner.user for owner in owners_of(collection, record)} - {None} or {None}:
            senders[user, record.uploader] += 1
            # A broken line can seem to name anybody, and one's own agent can trace other users.
            is_own_trace = collection is Collection.SPANS and links.get(record.uploader or "")
            if user and collection is not Collection.QUARANTINE and not is_own_trace:
                uploads.add((user, record.uploader))
    known = {own for sender in senders for own in sender if own} | names.keys()
    typed = {name, *(own for own in known if _plain(own) == _plain(name))}
    own_names = typed | {names.get(links.get(own) or own, own) for own in typed}
    candidates = {user for user, _ in senders if user} | names.keys()
    users = {user for user in candidates if user in own_names or names.get(user) in own_names}
    others = {user for user, uploader in uploads if uploader in typed} - users
    if others and not users:
        raise _shared(f"{name} uploads for other people", others)
    shared = {uploader for user, uploader in uploads if user not in users}
    uploaders = (own_names | {own for own, user in links.items() if user in users}) - shared
    records = sum(n for (user, by), n in senders.items() if user in users or by in uploaders)
    return Identity(name, own_names, records, users, uploaders, is_user=bool(users))


def _session(store: Store, session: str) -> Identity:
    senders = _Senders(
        (owner.user, record.uploader)
        for collection, record in all_records(store)
        for owner in owners_of(collection, record)
        if owner.session == session
    )
    users = {user for user, _ in senders if user}
    uploaders = {by for _, by in senders if by} - {by for user, by in senders if user}
    if len(users | uploaders) > 1:
        if (None, None) not in senders:
            raise _shared(f"several people have a session {session}", users | uploaders)
        senders, users = _Senders({(None, None): senders[None, None]}), set()
    sessions = {session_name(session, user or uploader) for user, uploader in senders}
    name = session_name(session)
    return Identity(name, {name}, senders.total(), sessions=sessions, is_user=bool(users))


def _shared(cause: str, names: set[str]) -> BadInput:
    some = ", ".join(sorted(names)[:_NAMED_IN_ERRORS])
    return BadInput(f"{cause}, so nothing was removed. Forget each by name: {some}")


def _plain(name: str) -> str:
    """Keyboards differ in how they compose an é."""
    return unicodedata.normalize("NFC", name.strip())


def _spellings(name: str) -> Iterator[str]:
    yield from (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
    with suppress(UnicodeEncodeError):  # as the quarantine keeps a line that was not UTF-8
        yield name.encode("cp1252").decode(errors="replace")


def tombstone_person(store: Store, identity: Identity, links: set[int]) -> None:
    """Before anything is deleted, since deleting loses the links between their names."""

    def change(stored: Stored) -> None:
        earlier = filter(None, map(Tombstones(stored, {}).named, identity.names))
        if (person := next(earlier, None)) is None:
            stored.people.append(person := Person())
        users = (form for name in identity.names | identity.users for form in _spellings(name))
        person.users |= set(map(stored.hashed, users))
        person.uploaders |= set(map(stored.hashed, identity.uploaders))
        person.sessions |= set(map(stored.hashed, identity.sessions))
        person.is_user |= identity.is_user

    change_tombstones(store, change)
    if links and (person := read_tombstones(store).named(identity.typed)):
        add_links(store, person, links)
