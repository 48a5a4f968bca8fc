"""What a producer says about the shape of its events."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Generic, NamedTuple, TypeVar

import msgspec
from xxhash import xxh3_64_intdigest

from formats.batching import slices
from formats.errors import TooLarge
from formats.limits import MOST_CANDIDATES, NAME_CHARACTERS
from formats.substrings import any_of

Event = TypeVar("Event")


class Owner(NamedTuple):
    """Whose a record is. A copy that names nobody is tied to its tester by links."""

    user: str | None = None
    session: str | None = None
    link: int | None = None  # what makes another copy this tester's too
    links: tuple[int, ...] = ()  # any of which makes this copy another's tester's


@dataclass(frozen=True, kw_only=True)
class EventFormat(Generic[Event]):
    name: str  # of the producer
    shapes: str  # for the message about a record that no producer reads
    marker: str | None = None  # text in each of its records, so that others' batches are not tried
    # A new record's time. None for another producer's record, and `BadInput` for a faulty one.
    check: Callable[[bytes], int | None]
    # A stored record, whatever rules let it in. None for another producer's.
    read: Callable[[bytes], Event | None]
    owner: Callable[[Event, int], Owner]  # of an event with its time
    # The names under which a line that cannot be read may still say whose it is.
    user_fields: tuple[str, ...] = ()
    session_fields: tuple[str, ...] = ()
    # Of an event's copies, its own first. None where only the same bytes are a copy.
    fingerprints: Callable[[Event, int], list[int] | None] = lambda event, time: None

    def may_have(self, bodies: Sequence[bytes]) -> bool:
        """One search of a few together is far quicker than a search of each."""
        if self.marker is None:
            return True
        return any(_finder(self.marker)(b"".join(some)) for some in slices(bodies, 32))


@cache
def _finder(marker: str) -> Callable[[bytes], object]:
    return any_of([marker])


def lasting_hash(value: object) -> int:
    """Of a link or a fingerprint. Tombstones keep these, so it must never change."""
    return xxh3_64_intdigest(msgspec.json.encode(value))


def outcome_link(request_id: str, session: str | None, time: int) -> int:
    """Of an outcome without a user. Only the route that it is matched to tells whose it is."""
    return lasting_hash(("outcome", request_id, session, time))


def check_names(names: Mapping[str, object]) -> None:
    """By the words for them."""
    for what, name in names.items():
        if isinstance(name, str) and len(name) > NAME_CHARACTERS:
            limit = f"a name or id may have {NAME_CHARACTERS:,}"
            raise TooLarge(f"its {what} has {len(name):,} characters, and {limit}")


def check_candidates(names: list[str]) -> None:
    if len(names) > MOST_CANDIDATES:
        raise TooLarge(f"has {len(names):,} candidates, and an event may have {MOST_CANDIDATES:,}")
    check_names({"candidate's name": max(names, key=len, default="")})
