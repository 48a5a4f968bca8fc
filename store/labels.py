"""Reviewers' labels: records that are added and never edited."""

from collections.abc import Iterable, Sequence

import msgspec

from formats.labels import WORDS, Kind
from formats.records import Collection, Entry, Record
from formats.times import now_ms
from store.erasing.version import erasure_version
from store.protocol import Store
from store.state import update_state

_REMOVALS = "labels/removals"


class StoredLabel(msgspec.Struct, frozen=True, gc=False):
    text: str
    action: str | None  # its name, or else the kind. None withdraws the author's earlier label
    author: str
    time: int
    kind: Kind = "action"
    options: tuple[str, ...] | None = None  # those that a `none` rejects
    model: bool = False  # the author is a model


_decode = msgspec.json.Decoder(StoredLabel).decode


def label_in(record: Record) -> StoredLabel:
    label = _decode(record.body)
    # Format 2 had no kinds, and these two words were never the name of an action.
    if label.action in ("none", "unclear") and "kind" not in msgspec.json.decode(record.body):
        return msgspec.structs.replace(label, kind=WORDS[label.action])
    return label


def add_labels(store: Store, labels: Iterable[StoredLabel]) -> None:
    """The author is the uploader, so forgetting a person takes their labels too."""
    now = now_ms()
    records = [
        Entry(Collection.LABELS, each.time, msgspec.json.encode(each)).to_record(each.author, now)
        for each in labels
    ]
    if records:
        store.insert(Collection.LABELS, records)


def remove_labels(store: Store, ids: Sequence[bytes]) -> int:
    """Leaves the erasure version alone, which would make every node rebuild its facts."""
    removed = store.delete(Collection.LABELS, ids)
    update_state(store, _REMOVALS, int, lambda removals: (removals or 0) + 1)
    return removed


def removal_version(store: Store) -> tuple[str | None, str | None]:
    """Changes whenever labels may have been removed."""
    state = store.get_state(_REMOVALS)
    return erasure_version(store), None if state is None else state.version
