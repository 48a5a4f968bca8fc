"""Static scans and probe results. Either is a survey: a head, and rows that are a record each."""

import json
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct
from xxhash import xxh3_64_hexdigest

from formats.cleaning import clean
from formats.errors import BadInput
from formats.records import Collection, Entry, Rejection
from formats.times import parse_timestamp
from formats.typeagent.events import explain

VERSION = 1

T = TypeVar("T")
_Name = Annotated[str, Meta(min_length=1)]

# Recomputed from the rows, and in a large run too long for one record.
_PROBE_TALLIES = ("perAction", "perModel", "perStyle", "misrouteEdges")
_ABSENT = Raw()
_EVENT_KEYS = ("eventName", "strategy", "severity")


class SkippedSchema(Struct, rename="camel"):
    schema_name: str
    reason: str | None = None


class ScanHead(Struct, rename="camel"):
    scanned_at: int | float | str
    schemas: dict[str, Any] | list[str]
    skipped: list[SkippedSchema] = []


class ScanRow(Struct, rename="camel"):
    schema_a: _Name
    schema_b: _Name
    witness: list[str] | None = None
    witness_text: str = ""
    has_placeholders: bool = False
    match_a: Any = None
    match_b: Any = None


class ProbeHead(Struct, rename="camel"):
    scanned_at: int | float | str | None = None
    corpus: str | None = None


class Ranked(Struct, rename="camel"):
    schema_name: str
    action_name: str
    delta_to_next: float | None = None


class PhraseSource(Struct):
    model: str = "unknown"
    style: str = "unknown"


class ProbeRow(Struct, rename="camel"):
    schema_name: _Name
    action_name: _Name
    phrase_text: str
    phrase_sources: list[PhraseSource] | None = None
    rows: list[Ranked] | None = None
    error: Any = None

    def __post_init__(self) -> None:
        if self.rows is None and not self.error:
            raise ValueError("rows is missing")


class ScanKind(NamedTuple):
    name: str
    key: str  # of the records that carry a head. The others have their survey's id as their key
    head: type[ScanHead | ProbeHead]
    row: type[ScanRow | ProbeRow]


SCAN = ScanKind("static scan", "scans", ScanHead, ScanRow)
PROBE_RUN = ScanKind("probe run", "probe-runs", ProbeHead, ProbeRow)


class Part(Struct, omit_defaults=True):
    """A record's body. The last row carries the head, so a survey is listed once it is whole."""

    version: int
    survey: str  # a hash of its content
    position: int  # from 1; 0 in the one record of a survey without rows
    row: Raw = _ABSENT
    head: Raw = _ABSENT


def unpack_survey(value: Any) -> Iterable[Entry | Rejection] | None:
    """The records of a scan or a probe run. None for any other value."""
    if not isinstance(value, dict) or any(key in value for key in _EVENT_KEYS):
        return None
    if "collisions" in value and ("scannedAt" in value or "schemas" in value):
        pairs = value["collisions"]
        if not isinstance(pairs, dict):
            raise BadInput('collisions: expected an object with a record for each "A|B"')
        head = {key: field for key, field in value.items() if key != "collisions"}
        rows = {f"collisions[{json.dumps(key)}]": pairs[key] for key in sorted(pairs)}
        return list(_unpack(SCAN, head, rows))
    if isinstance(value.get("summary"), dict) and isinstance(value.get("results"), list):
        head = {key: field for key, field in value.items() if key not in ("summary", "results")}
        head |= {key: field for key, field in value["summary"].items() if key not in _PROBE_TALLIES}
        rows = {f"results[{n}]": result for n, result in enumerate(value["results"])}
        return list(_unpack(PROBE_RUN, head, rows))
    return None


def _unpack(kind: ScanKind, head: Any, rows: dict[str, Any]) -> Iterator[Entry | Rejection]:
    head_body = clean(head)
    scanned_at = parse(head_body, kind.head).scanned_at
    time = None if scanned_at is None else parse_timestamp(scanned_at, "scannedAt")
    bodies = []
    for place, row in rows.items():
        try:
            parse(body := clean(row), kind.row)
            bodies.append(body)
        except BadInput as error:
            yield Rejection(f"{place:.120}: {error}", json.dumps(row).encode())
    if rows and not bodies:
        return  # an empty survey would pass for one that found nothing
    survey = _content_hash([head_body, *bodies])
    parts = [Part(VERSION, survey, n, Raw(body)) for n, body in enumerate(bodies, 1)]
    parts = parts or [Part(VERSION, survey, 0)]
    parts[-1].head = Raw(head_body)
    for part in parts:
        yield Entry(
            Collection.SURVEYS,
            time,
            msgspec.json.encode(part),
            key=kind.key if part.head else survey,
            identity=f"{survey}/{part.position}".encode(),  # whoever uploads it
        )


def _content_hash(bodies: Iterable[bytes]) -> str:
    """Whatever the order of the keys, which a formatter may have sorted."""
    values = [msgspec.json.decode(body) for body in bodies]
    return xxh3_64_hexdigest(msgspec.json.encode(values, order="sorted"))


def parse(body: bytes | Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=shape)
    except msgspec.DecodeError as error:
        raise BadInput(explain(error)) from None
