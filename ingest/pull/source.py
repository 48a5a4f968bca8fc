"""What a database must do to be pulled from."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import msgspec

DEFAULT_DATABASE = "telemetrydb"


class Document(NamedTuple):
    id: Any
    text: bytes  # JSON, as an export of the database has it


class Changes(NamedTuple):
    documents: list[Document]
    cursor: str  # resumes after these documents


class Source(Protocol):
    location: str  # names the collection, without credentials

    def connected(self) -> AbstractContextManager[None]:
        """Surrounds all other calls. Raises `StoreUnavailable`, or `NotFound` for no collection."""

    def ids(self) -> Iterator[Any]:
        """Of every document, in much the same order each time."""

    def fetch(self, ids: Sequence[Any]) -> list[Document]: ...

    def cursor_now(self) -> str: ...

    def changes(self, cursor: str) -> Iterator[Changes]:
        """A cheap look at what is new, which may miss some. May raise `CursorLost`."""


def to_json(value: Any) -> bytes:
    """Compact, as JavaScript writes it, so that pulling what was imported finds only repeats."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a lone surrogate, which decoding will mend
        return json.dumps(value).encode()
