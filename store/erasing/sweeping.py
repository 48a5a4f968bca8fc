"""Deletes the stored records that tombstones cover, and keeps new ones out."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from formats.event_format import Owner
from formats.identity import owners_of
from formats.records import Collection, Entry, Record
from store.erasing.tombstones import Person, add_links, read_tombstones
from store.erasing.version import change_erasure_version, under_way
from store.names import name_tester, tester_names
from store.protocol import Store

# For batches that were let in just before a tombstone was written.
SETTLE_SECONDS = 0.5

_SPANS = Collection.SPANS

Found = tuple[Collection, Record]


def all_records(store: Store) -> Iterator[Found]:
    return ((collection, record) for collection in Collection for record in store.scan(collection))


def sweep(store: Store) -> int:
    """Says how many records went. Running it again finishes a run that died."""
    removed, found_links = 0, True
    with under_way(store, "forget") as resumed:
        while found_links:  # which can show further records to be theirs
            time.sleep(SETTLE_SECONDS)
            ids, found_links = _covered(store, all_records(store))
            removed += sum(store.delete(collection, own) for collection, own in ids.items())
        if removed or resumed:
            change_erasure_version(store)
    for user in filter(read_tombstones(store).user, tester_names(store)):
        name_tester(store, user, None)
    return removed


def admitted(store: Store, entries: list[Entry], uploader: str | None) -> list[Entry]:
    """Those that no tombstone covers."""
    if (tombstones := read_tombstones(store)).is_empty:
        return entries
    kept, spans = [], []
    for entry in entries:
        if not tombstones.refuses(entry, uploader):
            kept.append(entry)
        elif entry.collection is _SPANS and tombstones.stored.people:
            spans.append(entry.to_record(uploader, 0))
    # A span ends after its children, which may be here or stored before it tells whose they are.
    _, found_links = _covered(store, ((_SPANS, span) for span in spans))
    traces = {span.key for span in spans if span.key}
    ids, _ = _covered(store, ((_SPANS, span) for id_ in traces for span in store.find(_SPANS, id_)))
    if ids:
        with under_way(store, "forget"):
            store.delete(_SPANS, ids[_SPANS])
            change_erasure_version(store)
    return admitted(store, kept, uploader) if found_links else kept


def _covered(store: Store, records: Iterable[Found]) -> tuple[dict[Collection, list[bytes]], bool]:
    """Their ids, and whether they had new links. Those are stored, so dying loses none."""
    tombstones = read_tombstones(store)
    ids: defaultdict[Collection, list[bytes]] = defaultdict(list)
    links: defaultdict[Person, set[int]] = defaultdict(set)
    for collection, record in records:
        is_label = collection is Collection.LABELS  # its uploader is its author
        owners = [Owner(record.uploader)] if is_label else owners_of(collection, record)
        if person := tombstones.claimant(owners, record.uploader):
            for owner in owners:
                if owner.link and owner.link not in tombstones.links:
                    links[person].add(owner.link)
        if person or tombstones.is_removed(collection, record):
            ids[collection].append(record.id)
    for person, own in links.items():
        add_links(store, person, own)
    return ids, bool(links)
