"""The stored scans and probe runs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import Field

from formats.errors import BadInput, NotFound
from formats.records import Collection, Record
from formats.result import Result
from formats.times import to_datetime
from formats.typeagent.scans import (
    PROBE_RUN,
    SCAN,
    VERSION,
    Part,
    ProbeHead,
    ProbeRow,
    ScanHead,
    ScanKind,
    ScanRow,
    parse,
)
from store.protocol import NewerFormat, Store

NEWEST, PREVIOUS = "newest", "previous"

Head = TypeVar("Head")
Row = TypeVar("Row")


class ScanInfo(Result):
    id: str
    scanned_at: datetime
    rows: int = Field(description="A scan's pairs, or a probe run's phrases")


class StoredScans(Result):
    scans: list[ScanInfo] = Field(description="Newest first")
    probe_runs: list[ScanInfo] = Field(description="Newest first")


@dataclass(frozen=True)
class Scan(Generic[Head, Row]):
    """Hashable by its id, which stands for its content: `Workspace.ask` can be given one."""

    id: str
    time: int
    head: Head = field(compare=False)
    rows: list[Row] = field(compare=False)

    def info(self) -> ScanInfo:
        return ScanInfo(id=self.id, scanned_at=to_datetime(self.time), rows=len(self.rows))


StaticScan = Scan[ScanHead, ScanRow]
ProbeRun = Scan[ProbeHead, ProbeRow]


def list_scans(store: Store) -> StoredScans:
    def infos(kind: ScanKind) -> list[ScanInfo]:
        return [
            ScanInfo(id=part.survey, scanned_at=to_datetime(record.time), rows=part.position)
            for record, part in _heads(store, kind)
        ]

    return StoredScans(scans=infos(SCAN), probe_runs=infos(PROBE_RUN))


def baseline_scan(store: Store, name: str | None = None) -> StaticScan | None:
    """The named scan, or else the newest. None where none was ever imported."""
    if name is None and not _heads(store, SCAN):
        return None
    return find_scan(store, SCAN, name)


def newest_probe_run(store: Store) -> ProbeRun | None:
    return find_scan(store, PROBE_RUN) if _heads(store, PROBE_RUN) else None


def find_scan(
    store: Store, kind: ScanKind, name: str | None = None, *, against: str | None = None
) -> Scan[Any, Any]:
    """By the start of its id, or as `newest` (the default) or `previous`.

    `against` is the id of the survey that it will be compared with. Where that one is stored,
    the default is the one before it, or itself if it is the only one.
    """
    heads = _heads(store, kind)
    ids = [part.survey for _, part in heads]
    if name is None and against in ids:
        name = ids[min(ids.index(against) + 1, len(ids) - 1)]
    record, part = heads[_position(ids, kind, name or NEWEST)]
    return assemble(kind, [*store.find(Collection.SURVEYS, part.survey), record])


def assemble(kind: ScanKind, records: Iterable[Record]) -> Scan[Any, Any]:
    """Of all the records of one survey, in any order."""
    parts = [(parse(record.body, Part), record.time) for record in records]
    parts.sort(key=lambda each: each[0].position)
    last, time = parts[-1]
    rows = [parse(part.row, kind.row) for part, _ in parts if part.row]
    return Scan(last.survey, time, parse(last.head, kind.head), rows)


def _heads(store: Store, kind: ScanKind) -> list[tuple[Record, Part]]:
    """Newest first. Of two that were made at the same time, the one imported last."""
    records = store.find(Collection.SURVEYS, kind.key)
    records.sort(key=lambda each: (each.time, each.received_at, each.id), reverse=True)
    heads = [(record, parse(record.body, Part)) for record in records]
    if (version := max((part.version for _, part in heads), default=VERSION)) > VERSION:
        raise NewerFormat(f"a {kind.name} in {store.location}", version)
    return heads


def _position(ids: list[str], kind: ScanKind, name: str) -> int:
    if not ids:
        raise NotFound(f"no {kind.name} is stored; `tiebreak import FILE` stores one")
    if name in (NEWEST, PREVIOUS):
        found = [n for n in range(len(ids)) if n == (name == PREVIOUS)]
    else:
        found = [n for n, id_ in enumerate(ids) if id_.startswith(name.lower())]
    if len(found) > 1:
        raise BadInput(f"{len(found)} {kind.name}s have an id that starts with {name!r}")
    if not found:
        raise NotFound(f"there is no {kind.name} {name!r:.200}; `tiebreak scans` lists them")
    return found[0]
