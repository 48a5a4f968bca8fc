"""Leases, so that of several processes on one store only one does a piece of work at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

from msgspec import Struct

from formats.times import now_ms
from store.protocol import Store, StoreUnavailable
from store.state import update_state

LEASE_SECONDS = 15.0


class _Lease(Struct):
    holder: str
    expires_at: int


@contextmanager
def lease(store: Store, name: str, seconds: float = LEASE_SECONDS) -> Iterator[bool]:
    """Gives whether the lease was won. It is renewed while held, and lapses if the holder dies.

    A holder that is paused for longer than `seconds` can overlap with the next, so the work
    should still write its result with compare-and-set.
    """
    holder, done = uuid4().hex, threading.Event()

    def claim(duration: float) -> bool:
        def change(current: _Lease | None) -> _Lease | None:
            taken = current and current.holder != holder and current.expires_at > now_ms()
            return None if taken else _Lease(holder, now_ms() + int(duration * 1000))

        return update_state(store, f"lease/{name}", _Lease, change) is not None

    def renew() -> None:
        while not done.wait(seconds / 3):
            with suppress(StoreUnavailable):
                claim(seconds)

    if not claim(seconds):
        yield False
        return
    renewal = threading.Thread(target=renew, name=f"lease-{name}", daemon=True)
    renewal.start()
    try:
        yield True
    finally:
        done.set()
        renewal.join()
        with suppress(StoreUnavailable):  # then it lapses by itself
            claim(-seconds)
