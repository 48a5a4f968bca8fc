"""Scans, probe runs and the like, from the store or from a file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import Field

from formats.compression import inflated
from formats.decoding import decode_stream
from formats.errors import BadInput, NotFound
from formats.records import Collection, Entry, Record
from formats.result import Result
from formats.times import now_ms, to_datetime
from formats.typeagent import scan_records, scans
from formats.typeagent.embeddings import EMBEDDINGS, Vector
from formats.typeagent.scan_records import VERSION, Part, ScanKind, parse
from formats.typeagent.scans import NEIGHBORHOODS, PROBE_RUN, SCAN, TRANSLATION_RUN
from formats.typeagent.similarity import SIMILARITY_SCAN, ActionRow
from store.protocol import NewerFormat, Store
from store.scan_names import scan_names

NEWEST, PREVIOUS = "newest", "previous"

# By the field of `StoredScans` that lists them
KINDS = {
    "scans": SCAN,
    "probe_runs": PROBE_RUN,
    "translation_runs": TRANSLATION_RUN,
    "similarity_scans": SIMILARITY_SCAN,
    "neighborhoods": NEIGHBORHOODS,
    "embeddings": EMBEDDINGS,
}

Head = TypeVar("Head")
Row = TypeVar("Row")


class ScanInfo(Result):
    id: str
    scanned_at: datetime
    rows: int = Field(description="Its pairs, phrases, actions, neighbourhoods or vectors")


class StoredScan(ScanInfo):
    name: str = Field(description="Of the file that it came from, or else its kind and short id")


class StoredScans(Result):
    """Each newest first."""

    scans: list[StoredScan] = Field(description="Static scans")
    probe_runs: list[StoredScan]
    translation_runs: list[StoredScan]
    similarity_scans: list[StoredScan]
    neighborhoods: list[StoredScan]
    embeddings: list[StoredScan]


@dataclass(frozen=True)
class Scan(Generic[Head, Row]):
    """Hashable by its id, which stands for its content: `Workspace.ask` can be given one."""

    id: str
    time: int
    kind: ScanKind = field(compare=False)
    head: Head = field(compare=False)
    rows: list[Row] = field(compare=False)

    def info(self) -> ScanInfo:
        return ScanInfo(id=self.id, scanned_at=to_datetime(self.time), rows=len(self.rows))


StaticScan = Scan[scans.ScanHead, scans.ScanRow]
ProbeRun = Scan[scans.ProbeHead, scans.ProbeRow]
TranslationRun = Scan[scan_records.Head, scans.TranslationRow]
Neighborhoods = Scan[scans.NeighborhoodsHead, scans.Neighborhood]
SimilarityScan = Scan[scan_records.Head, ActionRow]
Embeddings = Scan[scan_records.Head, Vector]


def list_scans(store: Store) -> StoredScans:
    names = scan_names(store)

    def listed(kind: ScanKind) -> list[StoredScan]:
        return [
            StoredScan(
                id=part.scan,
                name=names.get(part.scan, f"{kind.name} {part.scan[:8]}"),
                scanned_at=to_datetime(record.time),
                rows=part.position,
            )
            for record, part in _heads(store, kind)
        ]

    return StoredScans(**{name: listed(kind) for name, kind in KINDS.items()})


def baseline_scan(store: Store, name: str | None = None) -> StaticScan | None:
    """The named scan, or else the newest. None where none was ever imported."""
    return next(all_scans(store, SCAN), None) if name is None else find_scan(store, SCAN, name)


def newest_probe_run(store: Store) -> ProbeRun | None:
    return next(all_scans(store, PROBE_RUN), None)


def all_scans(store: Store, kind: ScanKind) -> Iterator[Scan[Any, Any]]:
    """Newest first, each read only once it is asked for."""
    return (_stored(store, kind, *head) for head in _heads(store, kind))


def find_scan(
    store: Store, kind: ScanKind, name: str | None = None, *, against: str | None = None
) -> Scan[Any, Any]:
    """By the start of its id, or as `newest` (the default) or `previous`.

    `against` is the id of the scan that it will be compared with. Where that one is stored,
    the default is the one before it, or itself if it is the only one.
    """
    heads = _heads(store, kind)
    ids = [part.scan for _, part in heads]
    if name is None and against in ids:
        name = ids[min(ids.index(against) + 1, len(ids) - 1)]
    return _stored(store, kind, *heads[_position(ids, kind.name, name or NEWEST)])


def find_among(store: Store, kinds: Iterable[ScanKind], name: str) -> Scan[Any, Any]:
    """As `find_scan`, where it may be of several kinds."""
    heads = [(kind, *head) for kind in kinds for head in _heads(store, kind)]
    heads.sort(key=lambda each: each[1].time, reverse=True)
    return _stored(store, *heads[_position([part.scan for *_, part in heads], _any(kinds), name)])


def read_scan(path: Path, *kinds: ScanKind) -> Scan[Any, Any]:
    """The one in a file, which is not stored."""
    entries = entries_in(path)
    found = [kind for each in entries for kind in KINDS.values() if each.key == kind.key]
    if len(found) != 1 or any(each.collection != Collection.SCANS for each in entries):
        raise BadInput(f"{path} is not one {_any(kinds)}")
    if found[0] not in kinds:
        raise BadInput(f"{path} is not one {_any(kinds)}, but a {found[0].name}")
    return _assemble(found[0], (each.to_record(None, now_ms()) for each in entries))


def entries_in(path: Path) -> list[Entry]:
    """What importing the file would store. All of it: with a row missing, a gate could pass."""
    if not path.is_file():
        raise BadInput(f"{path} is not a file")
    entries = []
    try:
        with path.open("rb") as file, inflated(file) as content:
            for decoded in decode_stream(content):
                if decoded.rejections:
                    raise BadInput(decoded.rejections[0].reason)
                entries += decoded.entries
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return entries


def _stored(store: Store, kind: ScanKind, head: Record, part: Part) -> Scan[Any, Any]:
    return _assemble(kind, [*store.find(Collection.SCANS, part.scan), head])


def _assemble(kind: ScanKind, records: Iterable[Record]) -> Scan[Any, Any]:
    """Of all the records of one scan, in any order."""
    parts = [(parse(record.body, Part), record.time) for record in records]
    parts.sort(key=lambda each: each[0].position)
    last, time = parts[-1]
    rows = [parse(part.row, kind.row) for part, _ in parts if part.row]
    return Scan(last.scan, time, kind, parse(last.head, kind.head), rows)


def _heads(store: Store, kind: ScanKind) -> list[tuple[Record, Part]]:
    """Newest first. Of two that were made at the same time, the one imported last."""
    records = store.find(Collection.SCANS, kind.key)
    records.sort(key=lambda each: (each.time, each.received_at, each.id), reverse=True)
    heads = [(record, parse(record.body, Part)) for record in records]
    if (version := max((part.version for _, part in heads), default=VERSION)) > VERSION:
        raise NewerFormat(f"a {kind.name} in {store.location}", version)
    return heads


def _position(ids: list[str], what: str, name: str) -> int:
    if not ids:
        raise NotFound(f"no {what} is stored; `tiebreak import FILE` stores one")
    if name in (NEWEST, PREVIOUS):
        found = [n for n in range(len(ids)) if n == (name == PREVIOUS)]
    else:
        found = [n for n, id_ in enumerate(ids) if id_.startswith(name.lower())]
    if len(found) > 1:
        raise BadInput(f"more than one {what} has an id that starts with {name!r}")
    if not found:
        raise NotFound(f"there is no {what} {name!r:.200}; `tiebreak scans` lists them")
    return found[0]


def _any(kinds: Iterable[ScanKind]) -> str:
    return " or ".join(kind.name for kind in kinds)
