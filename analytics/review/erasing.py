"""A label holds a request's text, so it goes when the last request with that phrase does."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

import msgspec

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from formats.batching import slices
from formats.phrases import phrase_of
from formats.records import Collection, Record
from store.labels import label_in, remove_labels
from store.protocol import Store
from store.state import read_states

_NOTES = "erasing-labels/"
_IDS_PER_NOTE = 20_000  # keeps a value below 1 MiB


@contextmanager
def erasing_labels(workspace: Workspace, expired_before: int = 0) -> Iterator[None]:
    """Around a deletion of events: removes the labels that it leaves without any request.

    A label whose phrase nobody had typed in the first place stays until it has expired itself.
    """
    store = workspace.store
    # Noted in the store, since after a deletion that died nothing else tells which had requests.
    for some in slices([each.id for each, typed in _labels(workspace) if typed], _IDS_PER_NOTE):
        store.put_state(_NOTES + uuid4().hex, msgspec.json.encode(some), None)
    notes = read_states(store, _NOTES, list[bytes])
    yield
    had_requests = {each for ids in notes.values() for each in ids}
    orphans = [
        each.id
        for each, typed in _labels(workspace)
        if not typed and (each.id in had_requests or each.time < expired_before)
    ]
    if orphans or notes:
        remove_labels(store, orphans)
    for name in notes:
        store.delete_state(_NOTES + name)


def is_erasing_labels(store: Store) -> bool:
    return bool(store.list_state(_NOTES))


def _labels(workspace: Workspace) -> list[tuple[Record, bool]]:
    """Each stored label, with whether any stored request has its phrase."""
    if not (records := list(workspace.store.scan(Collection.LABELS))):
        return []
    phrases = [phrase_of(label_in(each).text) for each in records]
    workspace.refresh()
    typed = workspace.ask(_typed_among, frozenset(phrases))
    return [(record, phrase in typed) for record, phrase in zip(records, phrases, strict=True)]


def _typed_among(facts: Facts, phrases: frozenset[str]) -> frozenset[str]:
    texts = facts.records.select("text").drop_nulls().unique().collect().to_series()
    return phrases.intersection(map(phrase_of, texts))
