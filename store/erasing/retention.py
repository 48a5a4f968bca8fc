"""Removes records that are older than the team wants to keep, unless that looks like a mistake."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from formats.errors import TiebreakError
from formats.records import Collection, Record
from formats.text_format import counted
from formats.times import DAY_MS, now_ms, to_datetime
from store.erasing.tombstones import EXPIRING, Stored, change_tombstones, expired_before
from store.erasing.version import is_unfinished, under_way
from store.protocol import Store
from store.state import read_state, update_state

_WORK = "retention"
HELD_KEY = "retention/held"
_USUAL_DAYS, _USUAL_SHARE = 2, 0.25  # a pass that goes beyond both is held


class HeldPass(Struct, frozen=True):
    days_kept: float
    cutoff: int
    days: int
    records: int
    of: int

    def __str__(self) -> str:
        return (
            f"keeping {self.days_kept:g} days would remove {self.records:,} of {self.of:,} "
            f"records: {counted(self.days, 'day')} before {to_datetime(self.cutoff).date()}. "
            "Nothing was removed. If TIEBREAK_RETENTION_DAYS and the clock are right, run "
            "`tiebreak retention --confirm`"
        )


def cutoff_of(days: float, now: int) -> int:
    """Whole days go, since the facts are kept by day."""
    return max(0, int(now - days * DAY_MS) // DAY_MS * DAY_MS)


def held_pass(store: Store) -> HeldPass | None:
    return read_state(store, HELD_KEY, HeldPass)


def check_pass(store: Store, days: float, now: int) -> None:
    """Raises, and keeps the pass for somebody to confirm, if it would remove too much."""
    cutoff, held = cutoff_of(days, now), held_pass(store)
    if held and (held.cutoff != cutoff or cutoff <= expired_before(store)):
        store.delete_state(HELD_KEY)
        held = None
    if held := held or _too_much(store, days, cutoff):
        update_state(store, HELD_KEY, HeldPass, lambda kept: None if kept else held)
        raise TiebreakError(str(held))


def _too_much(store: Store, days_kept: float, cutoff: int) -> HeldPass | None:
    if cutoff - (previous := expired_before(store)) <= _USUAL_DAYS * DAY_MS:
        return None  # spares every daily pass a scan
    by_day = Counter(
        record.time // DAY_MS * DAY_MS
        for collection in (*EXPIRING, Collection.LABELS)  # labels go with their requests
        for record in _dated(store, collection)
        if record.time >= previous
    )
    old = [count for day, count in by_day.items() if day < cutoff]
    is_large = len(old) > _USUAL_DAYS and sum(old) > _USUAL_SHARE * by_day.total()
    # Such as a young store, under a clock that is ahead.
    is_far_past_all = cutoff - max(by_day, default=cutoff) > (_USUAL_DAYS + 1) * DAY_MS
    if is_large or is_far_past_all:
        return HeldPass(days_kept, cutoff, len(old), sum(old), by_day.total())
    return None


def expire(store: Store, cutoff: int) -> int:
    """Says how many records went. Each node drops what it derived from them by itself."""
    if expired_before(store) == cutoff and not is_unfinished(store, _WORK):
        return 0
    with under_way(store, _WORK):
        set_cutoff(store, cutoff)  # first, so that nothing old slips in behind the deletion
        return sum(_delete_before(store, collection, cutoff) for collection in sorted(EXPIRING))


def set_cutoff(store: Store, cutoff: int) -> None:
    """Records from before it are refused."""

    def change(stored: Stored) -> None:
        if cutoff < stored.expired_before:
            stored.lifted_from = max(stored.lifted_from, min(stored.expired_before, now_ms()))
        stored.expired_before = cutoff

    change_tombstones(store, change)
    store.delete_state(HELD_KEY)


def _delete_before(store: Store, collection: Collection, cutoff: int) -> int:
    if collection is not Collection.RESOLUTIONS:
        return store.delete_before(collection, cutoff)
    old = [record.id for record in _dated(store, collection) if record.time < cutoff]
    return store.delete(collection, old)


def _dated(store: Store, collection: Collection) -> Iterator[Record]:
    for record in store.scan(collection):
        # A grammar belongs to no one run, and newer runs may refer to an old one.
        if collection is not Collection.RESOLUTIONS or record.key is not None:
            yield record
