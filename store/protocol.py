"""What every document store does. `tests/store/test_conformance.py` holds each one to it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from formats.errors import TiebreakError
from formats.records import Collection, Record


class StoreUnavailable(TiebreakError):
    """The store is down, busy or full. Nothing was acknowledged, and trying again is safe."""


class NewerFormat(TiebreakError):
    def __init__(self, location: str, version: int, newest_known: int = 1) -> None:
        super().__init__(location, version, newest_known)

    def __str__(self) -> str:
        location, version, newest_known = self.args
        return (
            f"{location} has format version {version}, and this Tiebreak reads up to "
            f"{newest_known}. It was left untouched: upgrade Tiebreak"
        )


class CursorLost(Exception):
    """The store does not know this cursor, as after a restore. Read again from the start."""


class Page(NamedTuple):
    records: list[Record]
    cursor: str  # resumes after these records


class State(NamedTuple):
    value: bytes  # at most 1 MiB
    version: str  # never used twice for one key


class Store(Protocol):
    """Safe to share between threads. Any call may raise `StoreUnavailable` or `NewerFormat`."""

    location: str  # names the store to people, without credentials

    def insert(self, collection: Collection, records: Sequence[Record]) -> int:
        """Add those whose id is new, and say how many were. On return all are on disk."""

    def add(self, collection: Collection, records: Sequence[Record]) -> list[bytes]:
        """As `insert`, but gives the ids that were new."""

    def follow(self, collection: Collection, cursor: str | None = None) -> Iterator[Page]:
        """Every acknowledged record after the cursor, at least once, whoever wrote it.

        Ends when it has caught up. May raise `CursorLost` before the first page.
        """

    def scan(self, collection: Collection) -> Iterator[Record]:
        """Every record, acknowledged or not, lazily, the last received first."""

    def find(self, collection: Collection, *keys: str) -> list[Record]:
        """The records that have one of these keys, in any order."""

    def count(self, collection: Collection) -> int: ...

    def delete(self, collection: Collection, ids: Sequence[bytes]) -> int:
        """Remove these records, and say how many there were."""

    def delete_before(self, collection: Collection, time: int) -> int:
        """Remove the records whose time is earlier, and say how many there were."""

    def get_state(self, key: str) -> State | None: ...

    def list_state(self, prefix: str) -> dict[str, State]: ...

    def put_state(self, key: str, value: bytes, expected: str | None) -> bool:
        """Compare and set: write only if the version is the expected one (None: no value yet)."""

    def delete_state(self, key: str) -> None: ...

    def ping(self) -> None:
        """Raise unless the store can be used."""

    def close(self) -> None: ...
