"""Removes one tester from the store and from what was derived from it."""

import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from pydantic import Field

from analytics.facts.people import People
from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from formats.errors import BadInput, NotFound
from formats.records import Collection
from formats.result import Result
from store.erasures import erase
from store.names import name_tester, tester_names
from store.ownership import owners_of
from store.protocol import Store
from store.tombstones import Tombstones, read_tombstones, tombstone_links, tombstone_tester

# For batches that were let in just before a tombstone was written.
SETTLE_SECONDS = 0.5

_Senders = set[tuple[str | None, str]]  # every traceId, with each uploader that sent it


class Forgotten(Result):
    tester: str
    trace_ids: list[str]
    uploaders: list[str] = Field(description="Whatever these send is refused from now on")
    removed: int = Field(description="Records, in all collections")


@dataclass(frozen=True)
class _Person:
    names: set[str]
    traces: set[str]
    uploaders: set[str]


def forget(workspace: Workspace, tester: str) -> Forgotten:
    """`tester` is a name or a traceId. Running it again finishes a run that died."""
    store = workspace.store
    workspace.refresh()
    person = _identify(tester, *workspace.ask(_senders), tester_names(store))
    tombstones = read_tombstones(store)
    if not (person.traces or (tombstones and tombstones.covers(tester)) or _has_any(store, tester)):
        raise NotFound(f"no tester is called {tester}; `tiebreak testers` lists them")
    # Before anything is deleted, since deleting loses the links between their names.
    traces = person.traces | person.names
    tombstone_tester(store, tester, traces, person.uploaders, has_trace=bool(person.traces))
    removed = erase(store, "forget", lambda: _delete_records(store, tester))
    for trace_id in filter(_tombstones(store).covers_trace, tester_names(store)):
        name_tester(store, trace_id, None)
    purge_derived(workspace)
    return Forgotten(
        tester=tester,
        trace_ids=sorted(person.traces),
        uploaders=sorted(person.uploaders),
        removed=removed,
    )


def _senders(facts: Facts) -> tuple[_Senders, Mapping[str, str | None]]:
    """With the users that uploaders stand for."""
    links = facts.source.people.links
    senders = facts.records.select("uploader", "user").drop_nulls("user").unique().collect()
    return {*senders.rows(), *((name, user) for name, user in links.items() if user)}, links


def _identify(
    tester: str, senders: _Senders, links: Mapping[str, str | None], given: Mapping[str, str]
) -> _Person:
    uploads = [(uploader, trace) for uploader, trace in senders if uploader]
    names = People(links, given).names
    own_names = {tester, names.get(links.get(tester) or tester, tester)}
    known = {trace for _, trace in senders} | given.keys()
    traces = {trace for trace in known if {trace, names.get(trace)} & own_names}
    others = sorted({trace for name, trace in uploads if name == tester} - traces)
    if others and not traces:
        raise BadInput(
            f"{tester} uploads for several testers, so nothing was removed. "
            f"Forget each by traceId: {', '.join(others[:20])}"
        )
    shared = {name for name, trace in uploads if trace not in traces}
    personal = {name for name, trace in links.items() if trace in traces} - shared
    return _Person(own_names, traces, personal | (own_names - shared))


def _has_any(store: Store, tester: str) -> bool:
    """The facts hold only events, and only those that were acknowledged."""
    return any(
        record.uploader == tester
        or any(owner.user == tester for owner in owners_of(collection, record))
        for collection in Collection
        for record in store.scan(collection)
    )


def _delete_records(store: Store, tester: str) -> int:
    """Each sweep can show further copies to be theirs, so sweep until one finds nothing."""
    removed, kept = 0, set[int]()
    while True:
        time.sleep(SETTLE_SECONDS)
        ids, links = _sweep(store, _tombstones(store))
        if not ids:
            return removed
        tombstone_links(store, tester, links - kept)
        kept |= links
        # Dying here loses nothing: the tombstone alone now tells which records are theirs.
        removed += sum(store.delete(collection, some) for collection, some in ids.items())


def _sweep(store: Store, tombstones: Tombstones) -> tuple[dict[Collection, list[bytes]], set[int]]:
    ids: defaultdict[Collection, list[bytes]] = defaultdict(list)
    links: set[int | None] = set()
    for collection in Collection:
        for record in store.scan(collection):
            if tombstones.claims(collection, record, record.uploader):
                ids[collection].append(record.id)
                links.update(owner.link for owner in owners_of(collection, record))
    return ids, set(filter(None, links))


def _tombstones(store: Store) -> Tombstones:
    tombstones = read_tombstones(store)
    assert tombstones is not None
    return tombstones


def purge_derived(workspace: Workspace) -> None:
    """Tables that are rebuilt only when next read would keep what was erased until then."""
    stale = list(workspace.derived.rglob("*.parquet"))
    workspace.refresh()
    for path in stale:
        if path.parent != workspace.derived / "events":
            with suppress(FileNotFoundError, PermissionError):  # Windows, while it is being read
                path.unlink()
