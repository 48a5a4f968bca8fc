"""Removes records that are older than the team wants to keep."""

from formats.records import Collection
from formats.times import DAY_MS
from store.erasures import erase, is_unfinished
from store.protocol import Store
from store.tombstones import EXPIRING, expire_before, read_tombstones

_WORK = "retention"


def apply_retention(store: Store, days: float, now: int) -> int:
    """Says how many records went. Each removal costs every node a rebuild, so whole days go."""
    cutoff = max(0, int(now - days * DAY_MS) // DAY_MS * DAY_MS)
    tombstones = read_tombstones(store)
    if tombstones and tombstones.expired_before == cutoff and not is_unfinished(store, _WORK):
        return 0

    def delete() -> int:
        expire_before(store, cutoff)  # first, so that nothing old slips in behind the deletion
        return sum(_delete_before(store, collection, cutoff) for collection in sorted(EXPIRING))

    return erase(store, _WORK, delete)


def _delete_before(store: Store, collection: Collection, cutoff: int) -> int:
    if collection is not Collection.RESOLUTIONS:
        return store.delete_before(collection, cutoff)
    # A grammar belongs to no one run, and newer runs may refer to an old one.
    old = [each.id for each in store.scan(collection) if each.key and each.time < cutoff]
    return store.delete(collection, old)
