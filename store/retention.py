"""Removes records that are older than the team wants to keep."""

from formats.records import Collection
from formats.times import DAY_MS
from store.erasures import is_unfinished, under_way
from store.protocol import Store
from store.tombstones import EXPIRING, expire_before, expired_before

_WORK = "retention"


def cutoff_of(days: float, now: int) -> int:
    """Whole days go, since the facts are kept by day."""
    return max(0, int(now - days * DAY_MS) // DAY_MS * DAY_MS)


def expire(store: Store, cutoff: int) -> int:
    """Says how many records went. Each node drops what it derived from them by itself."""
    if expired_before(store) == cutoff and not is_unfinished(store, _WORK):
        return 0
    with under_way(store, _WORK):
        expire_before(store, cutoff)  # first, so that nothing old slips in behind the deletion
        return sum(_delete_before(store, collection, cutoff) for collection in sorted(EXPIRING))


def _delete_before(store: Store, collection: Collection, cutoff: int) -> int:
    if collection is not Collection.RESOLUTIONS:
        return store.delete_before(collection, cutoff)
    # A grammar belongs to no one run, and newer runs may refer to an old one.
    old = [
        each.id for each in store.scan(collection) if each.key is not None and each.time < cutoff
    ]
    return store.delete(collection, old)
