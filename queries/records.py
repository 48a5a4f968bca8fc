"""Finding and removing single stored records. Finding needs no facts, which one may have broken."""

import heapq
import json
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

import polars as pl
from pydantic import Field

from analytics.facts.producer import record_columns
from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.figures.filters import EventFilter, matching_events
from formats.errors import BadInput, NotFound
from formats.phrases import phrase_of
from formats.records import Collection, Record
from formats.result import Result
from formats.times import DAY_MS, to_datetime
from queries.erasing import erase_covered
from store.erasing.sweeping import Found, all_records
from store.erasing.tombstones import read_tombstones, tombstone_record
from store.labels import label_in
from store.protocol import Store

_COLLECTIONS = {each.name.lower(): each for each in Collection}
_EXCERPT_CHARACTERS = 200
_EVENT_ID, _RECORD_ID = re.compile("[0-9a-f]{16}"), re.compile("[0-9a-f]{44}")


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
        tombstone_record(store, *found)
    elif id_ not in read_tombstones(store).stored.removed:
        raise NotFound(f"no stored record has the id {id_}; `tiebreak records` lists them")
    # Finding a record's labels takes the facts, which this very record may have broken.
    with_labels = found is not None and _may_be_labelled(store, found[1])
    return Removed(id=id_, removed=erase_covered(workspace, with_labels=with_labels))


def _may_be_labelled(store: Store, record: Record) -> bool:
    text = phrase_of(_text(record))
    labels = (label_in(label).text for label in store.scan(Collection.LABELS))
    return any(phrase_of(json.dumps(label, ensure_ascii=False)[1:-1]) in text for label in labels)


def _find(workspace: Workspace, id_: str) -> Found | None:
    if _EVENT_ID.fullmatch(id_):
        return _find_event(workspace, int(id_, 16))
    if not _RECORD_ID.fullmatch(id_):
        raise BadInput(f"{id_!r:.60} is no id of a record; `tiebreak records` lists them")
    wanted = bytes.fromhex(id_)
    return next((each for each in all_records(workspace.store) if each[1].id == wanted), None)


def _find_event(workspace: Workspace, event_id: int) -> Found | None:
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
