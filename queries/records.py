"""Finding and removing single stored records. Finding needs no facts, which one may have broken."""

import heapq
import re
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

import polars as pl
from pydantic import Field

from analytics.facts.forgetting import SETTLE_SECONDS, purge_derived
from analytics.facts.producer import record_columns
from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.figures.filters import EventFilter, matching_events
from formats.errors import BadInput, NotFound
from formats.records import Collection, Record
from formats.result import Result
from formats.times import DAY_MS, to_datetime
from queries.report.archive import tally_unchecked
from store.erasures import erase
from store.protocol import Store
from store.tombstones import read_tombstones, tombstone_record

_COLLECTIONS = {each.name.lower(): each for each in Collection}
_EXCERPT_CHARACTERS = 200
_EVENT_ID, _RECORD_ID = re.compile("[0-9a-f]{16}"), re.compile("[0-9a-f]{44}")

_Found = tuple[Collection, Record]


class StoredRecord(Result):
    id: str
    collection: str
    timestamp: datetime
    received_at: datetime
    uploader: str | None
    size: int = Field(description="In bytes")
    excerpt: str = Field(description="Of its JSON, around the text that was sought")


class StoredRecords(Result):
    records: list[StoredRecord]


class Removed(Result):
    id: str = Field(description="The record's, which `tiebreak readmit` takes")
    removed: int = Field(description="Records, with its copies")


def list_records(
    store: Store, containing: str, collection: str | None, limit: int, *, largest: bool = False
) -> StoredRecords:
    if collection and collection not in _COLLECTIONS:
        raise BadInput(f"collection: expected one of {', '.join(_COLLECTIONS)}")
    sought = containing.strip().lower()

    def matching(name: str) -> Iterator[tuple[str, Record]]:
        records = store.scan(_COLLECTIONS[name])
        found = ((name, each) for each in records if not sought or sought in _text(each).lower())
        return found if largest else islice(found, limit)

    first = heapq.nlargest(
        limit,
        (
            each
            for name in ([collection] if collection else _COLLECTIONS)
            for each in matching(name)
        ),
        key=lambda each: len(each[1].body) if largest else each[1].received_at,
    )
    return StoredRecords(records=[_listed(*each, sought) for each in first])


def _text(record: Record) -> str:
    return record.body.decode(errors="replace")


def _listed(collection: str, record: Record, sought: str) -> StoredRecord:
    text = _text(record)
    start = max(text.lower().find(sought) - _EXCERPT_CHARACTERS // 4, 0)
    return StoredRecord(
        id=record.id.hex(),
        collection=collection,
        timestamp=to_datetime(record.time),
        received_at=to_datetime(record.received_at),
        uploader=record.uploader,
        size=len(record.body),
        excerpt=text[start : start + _EXCERPT_CHARACTERS],
    )


def remove_record(workspace: Workspace, typed: str) -> Removed:
    """By a record's id or a collision event's. Running it again finishes a run that died."""
    store, id_ = workspace.store, typed.strip().lower()
    found = _find(workspace, id_)
    if found:
        id_ = found[1].id.hex()
        tally_unchecked(workspace)
        tombstone_record(store, *found)
    elif not ((kept := read_tombstones(store)) and kept.covers_record(bytes.fromhex(id_))):
        raise NotFound(f"no stored record has the id {id_}; `tiebreak records` lists them")
    removed = erase(store, "remove", lambda: _delete_removed(store))
    purge_derived(workspace)
    return Removed(id=id_, removed=removed)


def _find(workspace: Workspace, id_: str) -> _Found | None:
    if _EVENT_ID.fullmatch(id_):
        return _find_event(workspace, int(id_, 16))
    if not _RECORD_ID.fullmatch(id_):
        raise BadInput(f"{id_!r:.60} is no id of a record; `tiebreak records` lists them")
    wanted = bytes.fromhex(id_)
    return next((each for each in _all(workspace.store) if each[1].id == wanted), None)


def _find_event(workspace: Workspace, event_id: int) -> _Found | None:
    workspace.refresh()
    copies = workspace.ask(_copies_of, event_id)
    for record in workspace.store.scan(Collection.EVENTS) if copies else ():
        if record.time in copies and record_columns([record])[0].item() in copies[record.time]:
            return Collection.EVENTS, record
    return None


def _copies_of(facts: Facts, event_id: int) -> dict[int, set[int]]:
    """The `record_id`s of a route's records, by their time."""
    found = matching_events(facts, EventFilter(scope="all")).filter(id=pl.lit(event_id, pl.UInt64))
    copies = {}
    for route in found.collect().iter_rows(named=True):
        rows = facts.source.tables.on_days(route["producer"], {route["time"] // DAY_MS})
        same = (
            "time",
            "request_id",
            "point",
            "strategy",
            "elapsed_ms",
            "candidate_details",
            "user",
        )
        names = [name for name in same if name in rows.collect_schema()]
        own = rows.filter(
            (pl.col(name) == route[name]) | pl.col(name).is_null()
            for name in names
            if route[name] is not None
        )
        copies[route["time"]] = set(own.drop_nulls("point").collect()["record_id"])
    return copies


def _all(store: Store) -> Iterator[_Found]:
    return ((each, record) for each in Collection for record in store.scan(each))


def _delete_removed(store: Store) -> int:
    time.sleep(SETTLE_SECONDS)
    tombstones = read_tombstones(store)
    assert tombstones is not None
    return sum(
        store.delete(each, ids)
        for each in Collection
        if (ids := [own.id for own in store.scan(each) if tombstones.is_removed(each, own)])
    )
