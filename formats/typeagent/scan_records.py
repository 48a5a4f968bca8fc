"""How a scan, a probe run or the like is stored: a head, and rows that are a record each."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct, field
from xxhash import xxh3_64_hexdigest

from formats.cleaning import clean
from formats.errors import BadInput
from formats.records import Collection, Entry, Rejection
from formats.times import parse_timestamp
from formats.validation import explain

VERSION = 1

T = TypeVar("T")
Name = Annotated[str, Meta(min_length=1)]
Items = list[Entry | Rejection]

_ABSENT = Raw()


class Head(Struct, rename="camel"):
    scanned_at: int | float | str | None = None


class ScanKind(NamedTuple):
    name: str
    key: str  # of the records that carry a head. The others have their scan's id as their key
    head: type[Any]  # with a `scanned_at`
    row: type[Any]
    unit: str  # what a row is


class Part(Struct, omit_defaults=True):
    """A record's body. The last row carries the head, so a scan is listed once it is whole."""

    version: int
    scan: str = field(name="survey")  # a hash of its content
    position: int  # from 1; 0 in the one record of a scan without rows
    row: Raw = _ABSENT
    head: Raw = _ABSENT


def unpack_rows(kind: ScanKind, head: Any, rows: Iterable[tuple[str, Any]]) -> Items:
    """Each row comes with its place in the file, which names it if it is bad."""

    def body_of(row: Any) -> bytes:
        parse(body := clean(row), kind.row)
        return body

    rejections: Items = []
    bodies = list(good_rows(rows, body_of, rejections))
    if rejections and not bodies:
        return rejections  # an empty scan would pass for one that found nothing
    return rejections + entries_of(kind, head, bodies)


def good_rows(
    rows: Iterable[tuple[str, Any]], read: Callable[[Any], T], rejections: Items
) -> Iterator[T]:
    for place, row in rows:
        try:
            yield read(row)
        except BadInput as error:
            text = bytes(row) if isinstance(row, Raw) else json.dumps(row).encode()
            rejections.append(Rejection(f"{place:.120}: {error}", text))


def numbered(name: str, rows: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(rows, list):
        raise BadInput(f"{name} is missing" if rows is None else f"{name}: expected an array")
    return ((f"{name}[{n}]", row) for n, row in enumerate(rows))


def entries_of(kind: ScanKind, head: Any, bodies: list[bytes]) -> Items:
    head_body = clean(head)
    scanned_at = parse(head_body, kind.head).scanned_at
    time_field = "builtAt" if "builtAt" in head else "scannedAt"
    time = None if scanned_at is None else parse_timestamp(scanned_at, time_field)
    scan = _content_hash([head_body, *bodies])
    parts = [Part(VERSION, scan, n, Raw(body)) for n, body in enumerate(bodies, 1)]
    parts = parts or [Part(VERSION, scan, 0)]
    parts[-1].head = Raw(head_body)
    return [
        Entry(
            Collection.SCANS,
            time,
            msgspec.json.encode(part),
            key=kind.key if part.head else scan,
            identity=f"{scan}/{part.position}".encode(),  # whoever uploads it
        )
        for part in parts
    ]


def _content_hash(bodies: Iterable[bytes]) -> str:
    """Whatever the order of the keys, which a formatter may have sorted."""
    values = [msgspec.json.decode(body) for body in bodies]
    return xxh3_64_hexdigest(msgspec.json.encode(values, order="sorted"))


def parse(body: bytes | Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=shape)
    except msgspec.DecodeError as error:
        raise BadInput(explain(error)) from None


def without(fields: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}
